"""Machines whose states are listed beforehand: an LTLf formula's DFA, and a reward machine."""
