"""LTLf trees. Their Boolean part, with `END`, is also the language of SATTL's conditions."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Self

from sattl.logic.tree import Node, postorder


class Ltlf(Node):
    """A formula of linear temporal logic over finite, non-empty traces.

    `str` gives Spot's dialect, or LTLf2DFA's for a formula with past operators.
    """

    __slots__ = ()
    children: tuple[Ltlf, ...]

    @property
    def atoms(self) -> tuple[str, ...]:
        """The formula's atoms, in order of first appearance."""
        return atoms_of(self)

    def __str__(self) -> str:
        from sattl.logic.dialects import dialect_for, write_ltlf

        return write_ltlf(self, dialect_for(self))


class Atom(Ltlf):
    def __new__(cls, name: str) -> Self:
        return Node.__new__(cls, name=name)

    __slots__ = ()


class Constant(Ltlf):
    __slots__ = ()


TRUE = Constant(name="true")
FALSE = Constant(name="false")
END = Constant(name="end")  # there is no next step


class Not(Ltlf):
    __slots__ = ()


class And(Ltlf):
    __slots__ = ()


class Or(Ltlf):
    __slots__ = ()


class Implies(Ltlf):
    __slots__ = ()


class Iff(Ltlf):
    __slots__ = ()


class Next(Ltlf):
    """There is a next step, and the operand holds there."""

    __slots__ = ()


class WeakNext(Ltlf):
    """If there is a next step, the operand holds there."""

    __slots__ = ()


class Eventually(Ltlf):
    __slots__ = ()


class Always(Ltlf):
    __slots__ = ()


class Until(Ltlf):
    __slots__ = ()


class Release(Ltlf):
    __slots__ = ()


class AtEnd(Ltlf):
    """The operand holds at the last step. It stands over a purely past formula, and is not written."""

    __slots__ = ()


class Previous(Ltlf):
    """There is a previous step, and the operand holds there."""

    __slots__ = ()


class WeakPrevious(Ltlf):
    """If there is a previous step, the operand holds there."""

    __slots__ = ()


class Once(Ltlf):
    __slots__ = ()


class Historically(Ltlf):
    __slots__ = ()


class Since(Ltlf):
    __slots__ = ()


class PastRelease(Ltlf):
    """`a P b` is `!(!a S !b)`."""

    __slots__ = ()


FUTURE = frozenset({Next, WeakNext, Eventually, Always, Until, Release, AtEnd})
PAST = frozenset({Previous, WeakPrevious, Once, Historically, Since, PastRelease})


def operands(formula: Ltlf, connective: type[Ltlf] = And) -> list[Ltlf]:
    """The distinct parts that `&` or `|` joins, through any brackets."""
    if type(formula) is not connective:
        return [formula]
    found, pending = dict[Ltlf, None](), [formula]
    while pending:
        if (node := pending.pop()) not in found:
            found[node] = None
            if type(node) is connective:
                pending += reversed(node.children)
    return [node for node in found if type(node) is not connective]


def any_of(options: Iterable[Ltlf]) -> Ltlf:
    """The disjunction of any number of formulas, without repeats."""
    distinct = list(dict.fromkeys(options)) or [FALSE]
    return Or(*distinct) if len(distinct) > 1 else distinct[0]


def all_of(parts: Iterable[Ltlf]) -> Ltlf:
    """The conjunction of any number of formulas, without repeats."""
    distinct = list(dict.fromkeys(parts)) or [TRUE]
    return And(*distinct) if len(distinct) > 1 else distinct[0]


def atoms_of(root: Node) -> tuple[str, ...]:
    """The names in a SATTL or LTLf tree, in order of first appearance."""
    return tuple(node.name for node in postorder(root) if isinstance(node, Atom))
