"""The task automaton, the paper's symbolic module: progression and reward, compiled."""
