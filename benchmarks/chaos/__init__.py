"""Faults under load, and a check that nothing is lost, doubled or brought back."""
