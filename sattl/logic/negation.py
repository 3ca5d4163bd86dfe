"""Negation normal form, in which each negation is pushed down to an atom by swapping operators for their duals."""

from sattl.logic import ltlf
from sattl.logic.ltlf import END, FALSE, TRUE, And, Ltlf, Not, Or
from sattl.logic.tree import fold

_PAIRS: list[tuple[type[Ltlf], type[Ltlf]]] = [
    (And, Or),
    (ltlf.Next, ltlf.WeakNext),
    (ltlf.Eventually, ltlf.Always),
    (ltlf.Until, ltlf.Release),
    (ltlf.Previous, ltlf.WeakPrevious),
    (ltlf.Once, ltlf.Historically),
    (ltlf.Since, ltlf.PastRelease),
    (ltlf.AtEnd, ltlf.AtEnd),
]
DUALS = dict(_PAIRS) | {other: one for one, other in _PAIRS}
_OPPOSITES: dict[Ltlf, Ltlf] = {TRUE: FALSE, FALSE: TRUE, END: ltlf.Next(TRUE)}


def normal_forms(formula: Ltlf) -> tuple[Ltlf, Ltlf]:
    """The formula and its negation, without `->` or `<->`, and with `!` on atoms alone."""
    return fold(formula, _both_forms)


def _both_forms(node: Ltlf, operands: list[tuple[Ltlf, Ltlf]]) -> tuple[Ltlf, Ltlf]:
    """The normal forms of a node and of its negation, given the same of each operand."""
    if not operands:
        return node, _OPPOSITES.get(node) or Not(node)
    true, false = zip(*operands, strict=True)
    match node:
        case Not():
            return false[0], true[0]
        case ltlf.Implies():
            return Or(false[0], true[1]), And(true[0], false[1])
        case ltlf.Iff():
            return Or(And(*true), And(*false)), Or(And(true[0], false[1]), And(false[0], true[1]))
    return type(node)(*true), DUALS[type(node)](*false)
