"""The symbolic module for any machine: from a state, the sequences of reach-avoid tasks that lead to finishing."""
