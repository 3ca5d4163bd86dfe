"""Trace files: reading them, and checking them against a formula."""
