"""Machines whose states are listed beforehand: the automaton of an LTLf or LTL formula, and a reward machine."""
