"""Minimal DFAs with symbolic transitions: a decision diagram per state, all sharing their nodes."""
