"""SATTL and LTLf: trees, text, meaning and translation. Pure Python."""
