"""Scoring every review again in hindsight, and finding campaigns."""
