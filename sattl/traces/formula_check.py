"""Checks a SATTL formula on one trace, step by step."""

import copy

from sattl.errors import LimitError
from sattl.logic.dialects import format_ltlf
from sattl.logic.labels import Label
from sattl.logic.semantics import READINGS, Semantics
from sattl.machines.tasks.machine import TaskMachine
from sattl.traces.checking import Result
from sattl.traces.payments import Payments
from sattl.traces.verdicts import Verdicts

_OWED_LENGTH = 2000


class FormulaCheck:
    """The verdict under each reading, beside what the task automaton makes of the trace."""

    def __init__(self, machine: TaskMachine, semantics: Semantics, max_events: int) -> None:
        self.machine, self.semantics = machine, semantics
        self.verdicts, self.payments = Verdicts(self.machine.kernel), Payments(self.machine, max_events)

    @property
    def steps(self) -> int:
        return self.verdicts.steps

    def step(self, label: Label, end: bool) -> None:
        self.verdicts.step(label, end)
        self.payments.step(label, end)

    def fork(self) -> "FormulaCheck":
        twin = copy.copy(self)
        twin.verdicts, twin.payments = self.verdicts.copy(), Payments(self.machine, 0)
        return twin

    def result(self) -> Result:
        won, lost, setback = self.verdicts.satisfied_at, self.verdicts.lost_at, self.verdicts.setback_at
        readings = {
            name: {"satisfied": bool(won[i]), "step": won[i] or setback[i] or lost[i] or None}
            for i, name in enumerate(READINGS)
        }
        own = READINGS.index(self.semantics)
        return {
            "steps": self.steps,
            "satisfied": readings[self.semantics]["satisfied"],
            "decided_at": won[own] or lost[own] or None,
            "readings": readings,
            **self.payments.result(),
            "owed": self._owed(),
        }

    def _owed(self) -> str | None:
        monitor = self.payments.monitor
        try:
            return (
                None if monitor.finished or monitor.owed is None else format_ltlf(monitor.owed, max_length=_OWED_LENGTH)
            )
        except LimitError:
            return None
