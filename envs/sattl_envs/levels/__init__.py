"""Levels: one episode's map and start, as a value that can be sampled, saved, edited and loaded."""
