"""LTLf as a `System`: each formula split into what holds now and what the next step owes."""

from collections.abc import Sequence
from typing import Any

from sattl.dfa.budget import Budget
from sattl.dfa.system import System
from sattl.logic.ltlf import Always, And, Eventually, Ltlf, Next, Or, Release, Until, WeakNext
from sattl.logic.tree import postorder

# F(a U b) = F b, and F distributes over |. Without these, a chop chain has 2^n states before it is minimised.
_ABSORBED = {Eventually: (Eventually, Until, Or), Always: (Always, Release, And)}
_TEMPORAL = frozenset({Next, WeakNext, Eventually, Always, Until, Release})


class Unfolding(System):
    def __init__(self, atoms: Sequence[str], budget: Budget) -> None:
        super().__init__(atoms, budget)
        self._now: dict[Ltlf, int] = {}
        self._obligations: dict[Ltlf, tuple[int, int]] = {}

    def start(self, formula: Ltlf) -> int:
        """The state in which a trace is to satisfy `formula`."""
        now = self._now
        node: Any
        for node in postorder(formula):
            operands = list(map(now.__getitem__, node.children))
            now[node] = self._unfold(node, operands) if type(node) in _TEMPORAL else self.connect(node, operands)
        return self._next(formula)

    def _unfold(self, node: Ltlf, operands: list[int]) -> int:
        kind, diagrams = type(node), self.diagrams
        if kind is Next or kind is WeakNext:
            return self._next(node.children[0], weak=kind is WeakNext)
        again = self._next(node, weak=kind is Always or kind is Release)
        if kind is Until:
            now = diagrams.either(operands[1], diagrams.both(operands[0], again))
        elif kind is Release:
            now = diagrams.both(operands[1], diagrams.either(operands[0], again))
        else:
            now = (self.any_of if kind is Eventually else self.all_of)([*self._essence(node), again])
        self.rules[self._obligations[node][0]] = now
        return now

    def _next(self, formula: Ltlf, weak: bool = False) -> int:
        if formula not in self._obligations:
            rule, _ = self._obligations[formula] = self.oblige()
            self.rules[rule] = self._now.get(formula, 0)
        strong = self._obligations[formula][1]
        return self.diagrams.ite(self.more, strong, 1) if weak else strong

    def _essence(self, node: Ltlf) -> list[int]:
        """What F or G is really about, once the operators that it absorbs are taken off."""
        absorbed, found, seen, pending = _ABSORBED[type(node)], [], set(), [node.children[0]]
        while pending:
            part = pending.pop()
            if part not in seen:
                seen.add(part)
                if type(part) not in absorbed:
                    found.append(self._now[part])
                else:
                    pending += part.children if type(part) is absorbed[2] else part.children[-1:]
        return found
