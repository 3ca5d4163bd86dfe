"""Scores any player on fixed episodes."""
