"""Finds formulas that cannot or must hold, and parts of formulas that change no verdict."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from sattl.logic.dialects import dialect_for, write_ltlf
from sattl.logic.labels import Label
from sattl.logic.ltlf import FALSE, TRUE, And, Atom, Ltlf, Or, Since, Until
from sattl.logic.semantics import Semantics
from sattl.logic.syntax import Choice, Formula, Task, quote, to_text
from sattl.logic.tree import Node, postorder
from sattl.proofs.languages import Languages

# What a child is replaced by to take it out.
_NEUTRAL: dict[type[Node], Node] = {
    Choice: Task(FALSE, FALSE),
    Or: FALSE,
    And: TRUE,
    Task: TRUE,
    Until: TRUE,
    Since: TRUE,
}
_CHOP = " Under chop, a task after ';' may start at its goal; under --semantics next-step it may matter."


class Finding(NamedTuple):
    kind: str
    message: str


class Report(NamedTuple):
    findings: list[Finding]
    witness: list[Label] | None  # a shortest trace that satisfies the formula
    complete: bool  # whether every part was tried


class _Place(NamedTuple):
    node: Node
    parent: "_Place | None"
    slot: int  # among the parent's children


def lint(formula: Formula | Ltlf, semantics: Semantics, exclusive: bool, max_states: int, max_parts: int) -> Report:
    show = partial(write_ltlf, dialect=dialect_for(formula)) if isinstance(formula, Ltlf) else to_text
    languages = Languages(formula, exclusive=exclusive, max_states=max_states)
    language = languages.of(formula, semantics)
    witness = languages.shortest(language)
    if witness is None:
        return Report([Finding("unsatisfiable", "no trace satisfies the formula")], None, True)
    if languages.only_in(languages.of(TRUE, semantics), language) is None:
        return Report([Finding("trivially-true", "every trace satisfies the formula")], witness, True)

    findings, current, pending, tried = [], formula, [_Place(formula, None, 0)], 0
    while pending and tried < max_parts:  # from the right, so that of two equal parts the later is reported
        place = pending.pop()
        if (simpler := _without(current, place)) is not None:
            tried += 1
            if languages.compare(language, languages.of(simpler, semantics)).equivalent:
                current = simpler
                findings.append(_describe(place, isinstance(formula, Formula), semantics, show))
                continue
        pending += [_Place(child, place, slot) for slot, child in enumerate(place.node.children)]
    tested = {languages.atoms[index] for index in set(language.nodes[:, 0].tolist())}
    idle = [node.name for node in postorder(current) if isinstance(node, Atom) and node.name not in tested]
    atoms = [Finding("irrelevant-atom", f"the atom {quote(name)} changes no verdict") for name in idle if not pending]
    return Report(findings[::-1] + atoms, witness, not pending)


def _without(root: Node, place: _Place) -> Any:
    """`root` with the part at `place` taken out, or None if that is not a part that can be."""
    if place.parent is None or (node := _NEUTRAL.get(type(place.parent.node))) in (None, place.node):
        return None
    if isinstance(place.parent.node, Task | Until | Since) and place.slot == 1:
        return None
    slots = []
    while place.parent:
        slots.append(place.slot)
        place = place.parent
    path = [root]
    for slot in slots[:0:-1]:
        path.append(path[-1].children[slot])
    for parent, slot in zip(reversed(path), slots, strict=True):
        node = parent.with_children([*parent.children[:slot], node, *parent.children[slot + 1 :]])
    return node


def _describe(place: _Place, sattl: bool, semantics: Semantics, show: Callable[[Any], str]) -> Finding:
    assert place.parent is not None
    parent = place.parent.node
    if isinstance(parent, Choice) or (isinstance(parent, Or) and not sattl):
        return Finding("dead-branch", f"option {place.slot + 1}, '{show(place.node)}', adds no trace to the others")
    why = _CHOP if isinstance(parent, Task) and semantics == "chop" and _follows_another(place.parent) else ""
    rewards = " It can still change rewards." if isinstance(parent, Task) else ""
    return Finding(
        "irrelevant-condition", f"'{show(place.node)}' in '{show(parent)}' changes no verdict.{rewards}{why}"
    )


def _follows_another(place: _Place) -> bool:
    while place.parent and (isinstance(place.parent.node, Choice) or place.slot == 0):
        place = place.parent
    return place.parent is not None
