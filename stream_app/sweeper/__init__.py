"""The learner and sweeper: a process beside each worker, of which one at a time is at work."""
