"""Checks a SATTL formula on one trace, step by step, and keeps the start of an explanation."""

import copy

from sattl.automata.monitor import Monitor
from sattl.automata.program import compile_program
from sattl.automata.verdicts import Verdicts
from sattl.errors import LimitError
from sattl.logic.dialects import format_ltlf
from sattl.logic.labels import Label
from sattl.logic.semantics import READINGS, Semantics
from sattl.logic.syntax import Formula
from sattl.traces.checking import Result

_OWED_LENGTH, _LISTED_REWARDS = 2000, 1000


class FormulaCheck:
    """The verdict under each reading, beside what the task automaton makes of the trace."""

    def __init__(self, formula: Formula, semantics: Semantics, max_events: int) -> None:
        self.semantics, self.max_events = semantics, max_events
        self.verdicts, self.monitor = Verdicts(compile_program(formula).program), Monitor(formula)
        self.steps = self.completed = self.finished_at = 0
        self.events: list[Result] = []
        self.rewards: list[float] = []

    def step(self, label: Label, end: bool) -> None:
        self.steps += 1
        self.verdicts.step(label, end)
        if self.finished_at:
            return
        step = self.monitor.step(label, end)
        if self.steps <= _LISTED_REWARDS:
            self.rewards.append(step.reward)
        if step.completed or step.violation:
            self.completed += step.completed
            self.finished_at = self.steps * step.finished
            if len(self.events) < self.max_events:
                task = self.monitor._positions.tasks[self.monitor._completed] if step.completed else self.monitor.task
                kind = "completed" if step.completed else "violation"
                event = {"step": self.steps, "event": kind, "label": sorted(label), "task": str(task)}
                self.events.append(event | {"reward": step.reward})

    def fork(self) -> "FormulaCheck":
        twin = copy.copy(self)
        twin.verdicts, twin.monitor = self.verdicts.copy(), copy.copy(self.monitor)
        twin.events, twin.rewards, twin.max_events = [], [], 0
        return twin

    def result(self) -> Result:
        monitor, pay = self.monitor, self.monitor.rewards
        quiet = (self.finished_at or self.steps) - self.completed - monitor.violations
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
            "finished": monitor.finished,
            "finished_at": self.finished_at or None,
            "finished_without_violation": monitor.finished and not monitor.violations,
            "completed": self.completed,
            "violations": monitor.violations,
            "return": round(self.completed * pay.goal + monitor.violations * pay.violation + quiet * pay.step, 8),
            "rewards": self.rewards,
            "events": self.events,
            "task": None if monitor.finished else str(monitor.task),
            "owed": None if monitor.finished else self._owed(),
        }

    def _owed(self) -> str | None:
        try:
            return format_ltlf(self.monitor.owed, max_length=_OWED_LENGTH)
        except LimitError:
            return None
