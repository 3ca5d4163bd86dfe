"""Compiles LTLf to minimal DFAs with symbolic transitions.

As in MONA (Henriksen et al. 1995), each state has a decision diagram over the atoms whose leaves are its successors,
and the diagrams share their nodes. So the 2^n labels of n atoms are never listed.

`compiler` is the way in. `composition` cuts a formula into pieces, `unfolding` turns a piece into rules over the binary
decision diagrams of `diagrams`, `subset_construction` lists the states that the rules reach, and `algebra` minimises
and multiplies the pieces' DFAs. `system` writes such rules from Python, and `guards` prints transitions.
"""
