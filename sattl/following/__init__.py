"""The symbolic module for any machine: from a state, the sequences of tasks that lead to finishing."""
