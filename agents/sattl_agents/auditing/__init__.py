"""Finds a player's failures, and shrinks them to the smallest levels that show them."""
