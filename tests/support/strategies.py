from hypothesis import strategies as st

from sattl.logic import ltlf, syntax
from sattl.logic.generation import OF_THE_FUTURE, Operators

OF_THE_PAST = Operators(
    (ltlf.Not, ltlf.Previous, ltlf.WeakPrevious, ltlf.Once, ltlf.Historically),
    (ltlf.And, ltlf.Or, ltlf.Implies, ltlf.Iff, ltlf.Since, ltlf.PastRelease),
)
OF_BOTH = Operators(*(future + past for future, past in zip(OF_THE_FUTURE, OF_THE_PAST, strict=True)))
ATOMS = "abc"


def formulas_over(names, max_leaves=6):
    leaves = names.map(ltlf.Atom) | names.map(ltlf.Atom) | st.sampled_from([ltlf.TRUE, ltlf.FALSE, ltlf.END])
    conditions = st.recursive(leaves, lambda c: c.map(ltlf.Not) | nary(c, ltlf.And, ltlf.Or), max_leaves=3)
    tasks = st.builds(syntax.Task, conditions, conditions)
    return st.recursive(tasks, lambda f: nary(f, syntax.Sequence, syntax.Choice), max_leaves=max_leaves)


def nary(parts, *kinds):
    return st.builds(lambda kind, items: kind(*items), st.sampled_from(kinds), st.lists(parts, min_size=2, max_size=3))


formulas = formulas_over(st.sampled_from(ATOMS))
traces = st.lists(st.frozensets(st.sampled_from(ATOMS)), max_size=7)
AWKWARD_NAMES = [
    "orange lava",
    'say "hi"',
    "back\\slash\\",
    "ключ",
    "Gold",
    "true",
    "last_one",
    "end",
    "a&amp;<b>",
    "x\ny",
    "p1",
    "orange_lava",
]
