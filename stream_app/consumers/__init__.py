"""What reads the alerts and dead-letter topics, for people and for other programs."""
