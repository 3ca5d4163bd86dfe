"""Asks the kernel what a step would do from any state, so that tables and graphs restate none of its rules."""

from collections.abc import Iterable

from sattl.automata.monitor import Monitor
from sattl.automata.outcomes import Outcome, outcome_of
from sattl.automata.program import compile_program
from sattl.logic.syntax import Formula

State = tuple[int, int]  # the offered and the safe tasks


class Probe:
    def __init__(self, formula: Formula) -> None:
        self.positions, self._monitor = compile_program(formula).positions, Monitor(formula)
        self.start: State = self._monitor._save()[:2]

    def step(self, state: State, label: Iterable[str], end: bool) -> tuple[Outcome, State]:
        self._monitor._load(*state, 0)
        return outcome_of(self._monitor.step(label, end)), self._monitor._save()[:2]
