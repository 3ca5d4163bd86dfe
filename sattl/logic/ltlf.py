"""Trees of LTLf, linear temporal logic on finite traces (De Giacomo and Vardi 2013), with past operators.

Their Boolean part, with `END`, is also the language of SATTL's conditions.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Self

from sattl.logic.dialects import Written
from sattl.logic.tree import Node, postorder


class Ltlf(Written):
    """A formula of linear temporal logic over finite, non-empty traces.

    `str` gives Spot's dialect, or LTLf2DFA's for a formula with past operators.
    """

    __slots__ = ()
    children: tuple[Ltlf, ...]


class Atom(Ltlf):
    """An atomic proposition: it holds at the steps whose label has its name."""

    __slots__ = ()
    is_atom = True

    def __new__(cls, name: str) -> Self:
        return Node.__new__(cls, name=name)


class Constant(Ltlf):
    """A leaf that is no atom: `TRUE`, `FALSE` or `END`."""

    __slots__ = ()


TRUE = Constant(name="true")
FALSE = Constant(name="false")
END = Constant(name="end")  # there is no next step


class Not(Ltlf):
    __slots__ = ()
    symbol = "!"


class And(Ltlf):
    __slots__ = ()
    symbol = "&"
    is_infix = True


class Or(Ltlf):
    __slots__ = ()
    symbol = "|"
    is_infix = True


class Implies(Ltlf):
    __slots__ = ()
    symbol = "->"
    is_infix = True


class Iff(Ltlf):
    __slots__ = ()
    symbol = "<->"
    is_infix = True


class Next(Ltlf):
    """There is a next step, and the operand holds there."""

    __slots__ = ()
    symbol = "X[!]"


class WeakNext(Ltlf):
    """If there is a next step, the operand holds there."""

    __slots__ = ()
    symbol = "X"


class Eventually(Ltlf):
    """The operand holds at this step or a later one."""

    __slots__ = ()
    symbol = "F"


class Always(Ltlf):
    """The operand holds at this step and every later one."""

    __slots__ = ()
    symbol = "G"


class Until(Ltlf):
    """`a U b`: b holds at this step or a later one, and a at each step before that."""

    __slots__ = ()
    symbol = "U"
    is_infix = True


class Release(Ltlf):
    """`a R b` is `!(!a U !b)`."""

    __slots__ = ()
    symbol = "R"
    is_infix = True


class AtEnd(Ltlf):
    """The operand holds at the last step. It stands over a purely past formula, and is not written."""

    __slots__ = ()
    in_spot = False
    keywords = ("start",)


class Previous(Ltlf):
    """There is a previous step, and the operand holds there."""

    __slots__ = ()
    symbol = "Y"
    in_spot = False


class WeakPrevious(Ltlf):
    """If there is a previous step, the operand holds there."""

    __slots__ = ()
    symbol = "WY"
    in_spot = False


class Once(Ltlf):
    """The operand holds at this step or held at an earlier one."""

    __slots__ = ()
    symbol = "O"
    in_spot = False


class Historically(Ltlf):
    """The operand holds at this step and held at every earlier one."""

    __slots__ = ()
    symbol = "H"
    in_spot = False


class Since(Ltlf):
    """`a S b`: b holds at this step or held at an earlier one, and a at each step after that."""

    __slots__ = ()
    symbol = "S"
    in_spot = False
    is_infix = True


class PastRelease(Ltlf):
    """`a P b` is `!(!a S !b)`."""

    __slots__ = ()
    symbol = "P"
    in_spot = False
    is_infix = True


_FUTURE = frozenset({Next, WeakNext, Eventually, Always, Until, Release, AtEnd})
_PAST = frozenset({Previous, WeakPrevious, Once, Historically, Since, PastRelease})


def is_future_operator(node: Ltlf) -> bool:
    """Whether the node itself looks at later steps. `END` does, since it is the weak next of false."""
    return type(node) in _FUTURE or node is END


def is_past_operator(node: Ltlf) -> bool:
    """Whether the node itself looks at earlier steps."""
    return type(node) in _PAST


def is_temporal_operator(node: Ltlf) -> bool:
    """Whether the node itself looks at any step but the present one."""
    return is_future_operator(node) or is_past_operator(node)


def operands(formula: Ltlf, connective: type[Ltlf] = And) -> list[Ltlf]:
    """The distinct parts that `&` or `|` joins, through any brackets."""
    if type(formula) is not connective:
        return [formula]
    found: dict[Ltlf, None] = {}
    pending = [formula]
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
