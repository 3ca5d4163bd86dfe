"""Tasks for the worlds: how they are shown, compiled over slots, and sampled."""
