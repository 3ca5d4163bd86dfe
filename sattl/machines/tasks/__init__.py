"""The task automaton of a SATTL formula: the paper's symbolic module."""
