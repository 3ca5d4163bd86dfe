"""The same functions as `networks`, rearranged for speed. Tests hold the two equal."""
