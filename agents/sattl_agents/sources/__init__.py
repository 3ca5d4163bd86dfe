"""Where episodes come from: our grid worlds, or anyone's Gymnasium environment."""
