"""A study's results as tables, statistics and pictures."""
