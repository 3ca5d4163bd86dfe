"""What it means for a trace to satisfy a formula.

Sets of steps are integers: bit i stands for step i.
"""

from collections import defaultdict
from functools import reduce
from operator import and_, or_
from typing import Literal, get_args

from sattl.errors import require_known
from sattl.logic import ltlf
from sattl.logic.labels import Label, Trace, as_labels
from sattl.logic.ltlf import Ltlf
from sattl.logic.parser import as_formula
from sattl.logic.syntax import Choice, Formula, Task
from sattl.logic.tree import Recursion, fold, unwind

Semantics = Literal["chop", "next-step", "same-step"]
READINGS: tuple[Semantics, ...] = get_args(Semantics)


def satisfies(formula: Formula | Ltlf | str, trace: Trace, semantics: Semantics = "chop") -> bool:
    """Whether a trace, a list of sets of atoms, satisfies a SATTL formula or an LTLf tree.

    `semantics` is the reading of `;`. The empty trace satisfies nothing.
    """
    require_known("semantics", semantics, READINGS)
    steps = _Steps(list(as_labels(trace)))
    if isinstance(formula, Ltlf):
        return bool(steps.where(formula) & 1)

    def completions(part: Formula, starts: int) -> Recursion[int]:
        """The steps at which `part` can reach its last goal, if it begins at one of `starts`."""
        if isinstance(part, Task):
            return _spread(starts, through=steps.where(part.safety)) & steps.where(part.goal)
        done = 0
        for child in part.children:
            assert isinstance(child, Formula)
            if isinstance(part, Choice):
                done |= yield completions(child, starts)
            else:
                done = yield completions(child, starts)
                starts = starts_after(done)
        return done

    def starts_after(done: int) -> int:
        if semantics == "same-step":
            return done
        if semantics == "next-step":
            return done << 1
        return _spread(done << 1, through=steps.all)  # a piece may go on for any time past its goal

    return bool(unwind(completions(as_formula(formula), starts=1)))


def _spread(starts: int, through: int) -> int:
    """The steps j with a start i <= j such that steps i to j - 1 are all in `through`.

    Adding a start to a run of ones carries it to the first step past the run.
    """
    return (((starts & through) + through) ^ through) | starts


class _Steps:
    """Where in one trace a condition or an LTLf formula holds."""

    def __init__(self, trace: list[Label]) -> None:
        self.length = len(trace)
        self.all = (1 << self.length) - 1
        self.last = self.all ^ (self.all >> 1)
        self.atoms: dict[str, list[int]] = defaultdict(list)
        for index, label in enumerate(trace):
            for name in label:
                self.atoms[name].append(index)
        self.known: dict[Ltlf, int] = {ltlf.TRUE: self.all, ltlf.FALSE: 0, ltlf.END: self.last}

    def where(self, formula: Ltlf) -> int:
        return fold(formula, self._combine)

    def _combine(self, node: Ltlf, operands: list[int]) -> int:
        match node, operands:
            case ltlf.Atom(), _ if node not in self.known:
                bits = bytearray(self.length // 8 + 1)
                for index in self.atoms[node.name]:
                    bits[index // 8] |= 1 << index % 8
                self.known[node] = int.from_bytes(bits, "little")
            case ltlf.Not(), [a]:
                return self.all ^ a
            case ltlf.And(), _:
                return reduce(and_, operands)
            case ltlf.Or(), _:
                return reduce(or_, operands)
            case ltlf.Implies(), [a, b]:
                return self.all ^ a | b
            case ltlf.Iff(), [a, b]:
                return self.all ^ a ^ b
            case ltlf.Next(), [a]:
                return a >> 1
            case ltlf.WeakNext(), [a]:
                return a >> 1 | self.last
            case ltlf.Eventually(), [a]:
                return self._until(self.all, a)
            case ltlf.Always(), [a]:
                return self.all ^ self._until(self.all, self.all ^ a)
            case ltlf.Until(), [a, b]:
                return self._until(a, b)
            case ltlf.Release(), [a, b]:
                return self.all ^ self._until(self.all ^ a, self.all ^ b)
        return self.known[node]

    @staticmethod
    def _until(left: int, right: int) -> int:
        """Pull `right` back through runs of `left`, doubling the distance each round."""
        distance = 1
        while left:
            right |= left & (right >> distance)
            left &= left >> distance
            distance *= 2
        return right
