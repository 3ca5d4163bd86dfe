"""The commands that this package adds to `sattl`. They load PyTorch only once they run."""
