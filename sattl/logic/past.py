"""The step at which a formula with past operators is read."""

from sattl.logic.ltlf import FALSE, FUTURE, PAST, AtEnd, Atom, Constant, Ltlf, WeakPrevious
from sattl.logic.tree import fold, postorder

START = Constant(name="start")  # the bare word, until `anchored` knows what it means


def anchored(formula: Ltlf) -> Ltlf:
    """A purely past formula is read at the last step, and in it `start` is the first one, both as in LTLf2DFA.

    Any other is read at the first step, and `start` is an atom.
    """
    purely_past = is_purely_past(formula)
    if START in postorder(formula):
        start = WeakPrevious(FALSE) if purely_past else Atom("start")
        formula = fold(formula, lambda node, children: start if node is START else node.with_children(children))
    return AtEnd(formula) if purely_past else formula


def is_purely_past(formula: Ltlf) -> bool:
    kinds = set(map(type, postorder(formula)))
    return not kinds.isdisjoint(PAST) and kinds.isdisjoint(FUTURE)


def looks_before_the_start(formula: Ltlf) -> bool:
    """Whether it has a past operator over which no future one stands."""
    return fold(formula, lambda node, below: type(node) in PAST or (type(node) not in FUTURE and any(below)))
