"""Automata as files: JSON, DOT, HOA and the text of reward machines."""
