"""Checks an LTLf formula on one trace. Only the states that the trace visits are ever built."""

import copy
from functools import lru_cache

from sattl.dfa.budget import Budget
from sattl.dfa.unfolding import Unfolding
from sattl.logic.labels import Label
from sattl.logic.ltlf import Ltlf, atoms_of
from sattl.logic.tree import Recursion, unwind
from sattl.traces.checking import Result


class LtlfCheck:
    def __init__(self, formula: Ltlf, budget: Budget) -> None:
        self.system = Unfolding(atoms_of(formula), budget)
        self.state = self.system.start(formula)
        self.steps = self.decided_at = 0
        self.successor = lru_cache(maxsize=4096)(self._successor)

    def step(self, label: Label, end: bool) -> None:
        self.steps += 1
        if not self.decided_at:
            self.state = self.successor(self.state, label)
            self.decided_at = self.steps * (self.state <= 1)

    def fork(self) -> "LtlfCheck":
        return copy.copy(self)

    def result(self) -> Result:
        satisfied = self.system.diagrams.split(self.state)[1] == 1
        return {"steps": self.steps, "satisfied": satisfied, "decided_at": self.decided_at or None}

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
