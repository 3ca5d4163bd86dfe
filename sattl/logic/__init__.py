"""SATTL, LTLf and LTL: their trees, text, meaning and translation. It is pure Python, and builds no automaton.

- Trees: `tree` has the nodes and the ways to walk them, `syntax` SATTL's operators, and `ltlf` those of LTLf.
  `ltl` reads those over infinite traces.
- Reading: `parser` reads SATTL and `ltlf_parser` the others. `syntax_errors` and `slips` say what is wrong.
- Writing: `syntax` prints SATTL, `dialects` prints LTLf for other tools, and `english` puts a formula in words.
- Meaning: `semantics` gives verdicts, with `steps` for LTLf, `endings` for `end` and `past` for past operators.
  `blame` explains a failure.
- Rewriting: `translation` turns SATTL into LTLf, `negation` gives normal forms, and `positions` numbers the tasks.
"""
