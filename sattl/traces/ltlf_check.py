"""Checks an LTLf formula on one trace, with no automaton. It keeps a bit for each step and atom."""

import copy
from functools import lru_cache
from itertools import islice

from sattl.errors import LimitError
from sattl.logic.blame import Failure, decided_at, failures
from sattl.logic.dialects import write_ltlf
from sattl.logic.labels import Label
from sattl.logic.ltlf import Ltlf
from sattl.logic.steps import GrowingTrace, TraceBits
from sattl.machines.machine import Machine
from sattl.traces.checking import Result
from sattl.traces.payments import Payments

_TEXT_LENGTH = 100_000


class LtlfCheck:
    """The verdict, its reasons in the formula's dialect and, given the formula's machine, what that pays."""

    def __init__(self, formula: Ltlf, dialect: str, machine: Machine | None, max_events: int) -> None:
        self.formula, self.dialect, self.max_events = formula, dialect, max_events
        self.trace, self.payments = GrowingTrace(), machine and Payments(machine, max_events)

    @property
    def steps(self) -> int:
        return self.trace.length

    def step(self, label: Label, end: bool) -> None:
        self.trace.append(label)
        if self.payments:
            self.payments.step(label, end)

    def fork(self) -> "LtlfCheck":
        twin = LtlfCheck(self.formula, self.dialect, None, 0)
        twin.trace = copy.deepcopy(self.trace)
        return twin

    def result(self) -> Result:
        trace = self.trace.steps()
        satisfied = trace.holds(self.formula, 0)
        reasons = failures(self.formula, trace) if trace.length and not satisfied else iter(())
        return {
            "steps": self.steps,
            "satisfied": satisfied,
            "decided_at": decided_at(self.formula, satisfied, trace),
            "failures": [self._describe(failure, trace) for failure in islice(reasons, self.max_events)],
            "more_failures": next(reasons, None) is not None,
        } | (self.payments.result() if self.payments else {})

    def _describe(self, failure: Failure, trace: TraceBits) -> Result:
        return {
            "conjunct": _text(failure.conjunct, self.dialect),
            "owed": _text(failure.owed, self.dialect),
            "arose_at": failure.arose_at,
            "arose_on": sorted(trace.label(failure.arose_at - 1)),
            "broken_at": failure.broken_at,
            "broken_by": failure.broken_at and sorted(trace.label(failure.broken_at - 1)),
        }


@lru_cache(maxsize=256)
def _text(formula: Ltlf, dialect: str) -> str:
    try:
        return write_ltlf(formula, dialect, _TEXT_LENGTH)
    except LimitError:
        return "a part too long to print"
