"""Encoder, central modules, recurrent core, policy and value."""
