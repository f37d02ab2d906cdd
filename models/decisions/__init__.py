"""What moderators do: each act is applied whole, to exactly what they saw, or not at all."""
