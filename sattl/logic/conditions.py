"""Conditions on one label: which atoms one names, and a short one that tells some labels from others."""

from sattl.logic.labels import Label
from sattl.logic.ltlf import FALSE, TRUE, Atom, Ltlf, Not, all_of, any_of
from sattl.logic.tree import fold


def signed_names(condition: Ltlf) -> set[tuple[bool, str]]:
    """Each atom, with whether it occurs without a negation or with one."""

    def combine(node: Ltlf, operands: list[set[tuple[bool, str]]]) -> set[tuple[bool, str]]:
        found = {(True, node.name)} if isinstance(node, Atom) else set().union(*operands)
        return {(not sign, name) for sign, name in found} if isinstance(node, Not) else found

    return fold(condition, combine)


def separating(inside: list[Label], outside: list[Label]) -> Ltlf:
    """A short condition that holds of the labels `inside`, and of none of those `outside`."""
    if not outside or not inside:
        return FALSE if outside else TRUE
    if frozenset() in inside:
        return Not(separating(outside, inside))
    terms: list[tuple[Label, Label]] = []  # the atoms that must hold, and those that must not
    for label in sorted(inside, key=len):
        if not any(held <= label and label.isdisjoint(absent) for held, absent in terms):
            unheld: Label = frozenset()
            for other in sorted((other for other in outside if other > label), key=len):
                unheld |= other - label if other.isdisjoint(unheld) else frozenset()
            terms.append((label, unheld))
    return any_of(
        all_of([*map(Atom, sorted(held)), *(Not(Atom(name)) for name in sorted(unheld))]) for held, unheld in terms
    )
