"""Bringing Redis in line with what Kafka remembers, after it was lost, set back or restored."""
