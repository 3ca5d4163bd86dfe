"""A task on any Gymnasium environment as a source."""
