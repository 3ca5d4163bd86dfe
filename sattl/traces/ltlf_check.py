"""Checks an LTLf formula on one trace. Only the states that the trace visits are ever built."""

import copy
from functools import lru_cache

from sattl.dfa.budget import Budget
from sattl.dfa.unfolding import Unfolding
from sattl.logic.labels import Label
from sattl.logic.ltlf import Ltlf, atoms_of
from sattl.logic.tree import Recursion, unwind
from sattl.machines.machine import Machine
from sattl.traces.checking import Result
from sattl.traces.payments import Payments


class LtlfCheck:
    """The verdict and, given the formula's machine, what that pays."""

    def __init__(self, progression: "Progression", machine: Machine | None, max_events: int) -> None:
        self.progression, self.state = progression, progression.start
        self.payments = machine and Payments(machine, max_events)
        self.steps = self.decided_at = 0

    def step(self, label: Label, end: bool) -> None:
        self.steps += 1
        if not self.decided_at:
            self.state = self.progression.successor(self.state, label)
            self.decided_at = self.steps * (self.state <= 1)
        if self.payments:
            self.payments.step(label, end)

    def fork(self) -> "LtlfCheck":
        twin = copy.copy(self)
        twin.payments = None
        return twin

    def result(self) -> Result:
        satisfied = self.progression.accepts(self.state)
        verdict = {"steps": self.steps, "satisfied": satisfied, "decided_at": self.decided_at or None}
        return verdict | (self.payments.result() if self.payments else {})


class Progression:
    """A state is a diagram of what is still owed: 0 if nothing can satisfy the formula, and 1 if anything does."""

    def __init__(self, formula: Ltlf, budget: Budget) -> None:
        self.system = Unfolding(atoms_of(formula), budget)
        self.start = self.system.start(formula)
        self.successor = lru_cache(maxsize=4096)(self._successor)

    def accepts(self, state: int) -> bool:
        return self.system.diagrams.split(state)[1] == 1

    def _successor(self, state: int, label: Label) -> int:
        diagrams, atoms, known = self.system.diagrams, self.system.atoms, {0: 0, 1: 1}

        def substitute(owed: int) -> Recursion[int]:
            if owed not in known:
                obligation, low, high = diagrams.split(owed)
                rule = self.system.rules[obligation - len(atoms) - 1]
                while (node := diagrams.split(rule))[0] < len(atoms):
                    rule = node[1 + (atoms[node[0]] in label)]
                known[owed] = diagrams.ite(rule, (yield substitute(high)), (yield substitute(low)))
            return known[owed]

        return unwind(substitute(diagrams.split(state)[2]))
