"""What goes in and comes out: declared fields, events, ids, verdicts and alerts."""
