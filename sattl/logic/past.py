"""The step at which a formula with past operators is read.

A purely past formula is read at the last step of a trace, as in pure-past LTL (De Giacomo, Di Stasio, Fuggitti and
Rubin 2020) and in LTLf2DFA. Any other formula is read at the first step, as in LTLf.
"""

from sattl.logic.ltlf import FALSE, AtEnd, Atom, Constant, Ltlf, WeakPrevious, is_future_operator, is_past_operator
from sattl.logic.tree import postorder, substitute

START = Constant(name="start")  # the bare word, until `anchored` knows what it means
FIRST_STEP = WeakPrevious(FALSE)


def anchored(formula: Ltlf) -> Ltlf:
    """What a formula as parsed means, as a tree that is read at the first step.

    A purely past one goes under `AtEnd`, and in it `start` is the first step. In any other, `start` is an atom.
    """
    if is_purely_past(formula):
        return AtEnd(substitute(formula, {START: FIRST_STEP}))
    return substitute(formula, {START: Atom("start")}) if START in postorder(formula) else formula


def is_purely_past(formula: Ltlf) -> bool:
    """Whether the formula has a past operator, and no future one."""
    nodes = list(postorder(formula))
    return any(map(is_past_operator, nodes)) and not any(map(is_future_operator, nodes))
