"""Dumps in, evaluation out: readers, simulator, runner, metrics and report."""
