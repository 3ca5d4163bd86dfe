"""SATTL tasks on any Gymnasium environment."""
