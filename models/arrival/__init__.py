"""Applying events as they arrive, and scoring each new review."""
