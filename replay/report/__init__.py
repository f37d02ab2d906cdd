"""The metrics, summary and HTML page of a replay."""
