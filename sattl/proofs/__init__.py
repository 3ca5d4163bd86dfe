"""Questions about formulas that automata decide for traces of every length: equivalence, lint and proofs."""
