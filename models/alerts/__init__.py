"""When a verdict or an alert is announced, and what it says."""
