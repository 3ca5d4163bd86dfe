"""From a role for each label back to a SATTL task, for people and for agents that read instructions."""

from collections.abc import Sequence

from numpy.typing import NDArray

from sattl.following.routes import Role
from sattl.logic.labels import Label
from sattl.logic.ltlf import END, FALSE, TRUE, Atom, Ltlf, Not, all_of, any_of
from sattl.logic.syntax import Task


def to_task(roles: NDArray, labels: Sequence[Label]) -> Task:
    """The task that gives each of `labels` its role. One with no goal lasts until the end."""
    harmless, goals, forbidden = ([label for label, its in zip(labels, roles, strict=True) if its == r] for r in Role)
    safety = separating(harmless, forbidden)
    return Task(safety, separating(goals, harmless + forbidden) if goals else END)


def separating(inside: list[Label], outside: list[Label]) -> Ltlf:
    """A condition that holds of the first labels and not of the second."""
    if not outside or not inside:
        return FALSE if outside else TRUE
    if frozenset() in inside:
        return Not(separating(outside, inside))
    terms: list[tuple[Label, Label]] = []  # the atoms that must hold, and those that must not
    for label in sorted(inside, key=len):
        if not any(held <= label and label.isdisjoint(unheld) for held, unheld in terms):
            terms.append((label, frozenset().union(*(other - label for other in outside if other > label))))
    return any_of(
        all_of([*map(Atom, sorted(held)), *(Not(Atom(name)) for name in sorted(unheld))]) for held, unheld in terms
    )
