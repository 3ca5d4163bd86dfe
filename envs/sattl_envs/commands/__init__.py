"""The commands that the worlds add to `sattl`."""
