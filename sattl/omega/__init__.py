"""Compiles LTL to limit-deterministic generalised Büchi automata that are good for MDPs.

`compiler` is the way in. `hierarchy` rewrites a formula into pieces that each have a deterministic Büchi automaton or
a complement with one. `deterministic` multiplies those into one deterministic automaton, whose acceptance is any
Boolean condition. `cycles` finds which of its cycles accept, and adds a jump only where no Büchi condition can say
that. `ldba` is the result, and `edges` has the loops that they share. `determinisation` leads from another tool's
automaton to a deterministic one, and so to the same result.
"""
