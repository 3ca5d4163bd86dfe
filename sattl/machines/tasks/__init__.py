"""The task automaton of a SATTL formula: the paper's symbolic module. docs/language.md gives its rules.

`program` compiles a formula to arrays, `kernel` steps runs on them, and `machine` is the `Machine` over both. `graph`
lists the states and edges, for export and for proofs.
"""
