"""Collects experience, and runs an algorithm on it to the end of a budget."""
