"""Tasks on any Gymnasium environment."""
