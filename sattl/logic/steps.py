"""Evaluates LTLf on one trace with no automaton, by finding the steps at which each subformula holds.

Sets of steps are integers: bit i stands for step i. So an operator takes a few operations on long integers.
"""

import copy
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache, reduce
from operator import and_, or_

from sattl.logic import ltlf
from sattl.logic.labels import Label
from sattl.logic.ltlf import Ltlf
from sattl.logic.tree import fold, postorder

_KEPT_BITS = 1 << 29  # past this, the sets of a formula's parts are dropped as soon as they have been used


class GrowingTrace:
    """A trace as it grows, with a bit for each step and atom."""

    def __init__(self, labels: Iterable[Label] = ()) -> None:
        self.length = 0
        self.bits = defaultdict[str, bytearray](bytearray)  # by atom
        for label in labels:
            self.append(label)

    def append(self, label: Label) -> None:
        """Add a step."""
        for name in label:
            column = self.bits[name]
            byte = self.length >> 3
            if len(column) <= byte:
                column += bytes(byte + 1 - len(column))
            column[byte] |= 1 << (self.length & 7)
        self.length += 1

    def steps(self) -> "TraceBits":
        """The trace so far, as a whole one to evaluate formulas on."""
        return TraceBits(self.length, {name: int.from_bytes(column, "little") for name, column in self.bits.items()})


class TraceBits:
    """A trace, or a prefix of one, on which to evaluate formulas.

    On a prefix, a formula in negation normal form holds only where it will, however the trace goes on.

    Args:
        length: the number of steps.
        atoms: for each atom, the set of steps at which it holds.
        ended: whether this is the whole trace.
    """

    def __init__(self, length: int, atoms: Mapping[str, int], ended: bool = True) -> None:
        self.length = length
        self.atoms = atoms
        self.all = (1 << length) - 1  # the set of every step
        self.last = self.all ^ (self.all >> 1) if ended else 0  # the set of the last step
        self._known: dict[Ltlf, int] = {}

    def where(self, formula: Ltlf) -> int:
        """The set of steps at which a formula holds. Its time is linear in the formula, and n log n in the trace."""
        if formula in self._known:
            return self._known[formula]
        schedule = _schedule(formula)
        keeps = len(schedule) * self.length <= _KEPT_BITS
        known = self._known if keeps else {}
        for node, used_up in schedule:
            if node.children:
                known[node] = _OPERATORS[type(node)](self, *map(known.__getitem__, node.children))
            else:
                known[node] = self._leaf(node)
            if not keeps:
                for part in used_up:
                    del known[part]
        return known[formula]

    def holds(self, formula: Ltlf, step: int) -> bool:
        """Whether a formula holds at a step, counted from 0."""
        return bool(self.where(formula) >> step & 1)

    def start(self, length: int) -> "TraceBits":
        """The prefix of that many steps."""
        return TraceBits(length, self.atoms, ended=False)

    def label(self, step: int) -> Label:
        """The atoms that hold at a step, counted from 0."""
        return frozenset(name for name, steps in self.atoms.items() if steps >> step & 1)

    def _leaf(self, node: Ltlf) -> int:
        if type(node) is ltlf.Atom:
            return self.atoms.get(node.name, 0) & self.all
        return self.all if node is ltlf.TRUE else self.last if node is ltlf.END else 0


def holds_on_lasso(formula: Ltlf, prefix: GrowingTrace, cycle: Sequence[Label]) -> bool:
    """Whether a formula with no past operator holds of the infinite trace that repeats `cycle` after `prefix`.

    Whatever an operator waits for comes within one more lap or never. So it is evaluated on a finite trace of two laps,
    and its steps in the first lap are then copied to the second.
    """
    laps = copy.deepcopy(prefix)
    for label in (*cycle, *cycle):
        laps.append(label)
    trace = laps.steps()
    first_lap_ends = prefix.length + len(cycle)

    def combine(node: Ltlf, operands: list[int]) -> int:
        steps = _OPERATORS[type(node)](trace, *operands) if operands else trace.where(node)
        steps &= (1 << first_lap_ends) - 1
        return steps | steps >> prefix.length << first_lap_ends

    return bool(fold(formula, combine) & 1)


def spread(starts: int, through: int) -> int:
    """The steps j with a start i <= j such that steps i to j - 1 are all in `through`.

    Adding a start to a run of ones carries it to the first step past the run.
    """
    return (((starts & through) + through) ^ through) | starts


def _until(left: int, right: int) -> int:
    """The steps of `left U right`. It pulls `right` back through runs of `left`, twice as far each round."""
    distance = 1
    while left:
        right |= left & (right >> distance)
        left &= left >> distance
        distance *= 2
    return right


def _up_to(steps: int) -> int:
    """Every step up to the last of these."""
    return (1 << steps.bit_length()) - 1


# The steps at which each operator holds, given the trace and the steps at which its operands do.
_OPERATORS: dict[type[Ltlf], Callable[..., int]] = {
    ltlf.Not: lambda trace, a: trace.all ^ a,
    ltlf.And: lambda trace, *parts: reduce(and_, parts),
    ltlf.Or: lambda trace, *parts: reduce(or_, parts),
    ltlf.Implies: lambda trace, a, b: trace.all ^ a | b,
    ltlf.Iff: lambda trace, a, b: trace.all ^ a ^ b,
    ltlf.Next: lambda trace, a: a >> 1,
    ltlf.WeakNext: lambda trace, a: a >> 1 | trace.last,
    ltlf.Eventually: lambda trace, a: _up_to(a),
    ltlf.Always: lambda trace, a: trace.last and trace.all ^ _up_to(trace.all ^ a),
    ltlf.Until: lambda trace, a, b: _until(a, b),
    ltlf.Release: lambda trace, a, b: _until(b, b & (a | trace.last)),
    ltlf.AtEnd: lambda trace, a: _up_to(a & trace.last),
    ltlf.Previous: lambda trace, a: a << 1 & trace.all,
    ltlf.WeakPrevious: lambda trace, a: (a << 1 | 1) & trace.all,
    ltlf.Once: lambda trace, a: spread(a, trace.all >> 1),
    ltlf.Historically: lambda trace, a: spread(a & 1, a >> 1),
    ltlf.Since: lambda trace, a, b: spread(b, a >> 1),
    ltlf.PastRelease: lambda trace, a, b: spread(b & (a | 1), b >> 1),
}


@lru_cache(maxsize=256)
def _schedule(formula: Ltlf) -> list[tuple[Ltlf, list[Ltlf]]]:
    """Each part after its operands, with those of them that nothing later needs."""
    used_up: dict[Ltlf, list[Ltlf]] = {node: [] for node in postorder(formula)}
    for part, last_user in {child: node for node in used_up for child in node.children}.items():
        used_up[last_user].append(part)
    return list(used_up.items())
