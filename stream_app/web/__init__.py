"""The HTTP API and the moderators' console."""
