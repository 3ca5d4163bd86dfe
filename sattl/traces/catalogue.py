"""The check for each kind of task: LTLf, a reward machine, and from their own modules SATTL and LTL."""

import copy
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice

from sattl.errors import LimitError
from sattl.logic.blame import Failure, decided_at, failures
from sattl.logic.labels import Label
from sattl.logic.languages import AnyFormula
from sattl.logic.ltl import Ltl
from sattl.logic.ltlf import Ltlf
from sattl.logic.semantics import Semantics
from sattl.logic.steps import GrowingTrace, TraceBits
from sattl.logic.syntax import Formula
from sattl.machines.catalogue import build_machine
from sattl.machines.graphs.reward_machine import RewardMachine
from sattl.machines.machine import Machine
from sattl.machines.rules import Finish, Rules
from sattl.machines.tasks.machine import TaskMachine
from sattl.omega.compiler import compile_ldba
from sattl.traces.checking import Check, Result, printable
from sattl.traces.formula_check import FormulaCheck
from sattl.traces.ltl_checks import LassoCheck, PrefixCheck
from sattl.traces.payments import Payments

_REWARDED_STATES = 2000  # an LTLf verdict needs no DFA, so it does not wait for a large one


def checks_of(
    source: AnyFormula | RewardMachine,
    semantics: Semantics,
    dialect: str | None,
    finish: Finish,
    max_states: int,
    max_events: int,
    cycle: Sequence[Label] = (),
) -> Callable[[], Check]:
    """A function that makes a fresh check for each trace. Under LTL, a `cycle` may follow each for ever."""
    if isinstance(source, Ltl):
        Rules(finish=finish).require_no_finish("LTL")
        if cycle:
            return partial(LassoCheck, source, cycle, max_events)
        return partial(PrefixCheck, source, compile_ldba(source, max_states=max_states), max_events)
    if isinstance(source, Formula):
        return partial(FormulaCheck, TaskMachine(source, Rules(finish=finish)), semantics, max_events)
    if isinstance(source, RewardMachine):
        return partial(MachineCheck, build_machine(source, Rules(finish=finish, max_states=max_states)), max_events)
    machine = None
    with suppress(LimitError):
        machine = build_machine(source, Rules(finish=finish, max_states=min(max_states, _REWARDED_STATES)))
    return partial(LtlfCheck, source, dialect or "spot", machine, max_events)


class MachineCheck:
    """A trace satisfies a reward machine if its run finishes."""

    def __init__(self, machine: Machine, max_events: int) -> None:
        self.payments = Payments(machine, max_events)
        self.steps = 0

    def step(self, label: Label, end: bool) -> None:
        self.steps += 1
        self.payments.step(label, end)

    def fork(self) -> "MachineCheck":
        twin = MachineCheck(self.payments.monitor.machine, 0)
        twin.payments.monitor, twin.payments.over_at = copy.copy(self.payments.monitor), self.payments.over_at
        return twin

    def result(self) -> Result:
        paid = self.payments.result()
        return {"steps": self.steps, "satisfied": paid["finished"], "decided_at": self.payments.over_at or None, **paid}


class LtlfCheck:
    """An LTLf verdict, from a bit for each step and atom, with its reasons and what the machine pays, if given."""

    def __init__(self, formula: Ltlf, dialect: str, machine: Machine | None, max_events: int) -> None:
        self.formula, self.dialect, self.max_events = formula, dialect, max_events
        self.trace = GrowingTrace()
        self.steps = 0
        self.payments = machine and Payments(machine, max_events)

    def step(self, label: Label, end: bool) -> None:
        self.steps += 1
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
            "steps": self.trace.length,
            "satisfied": satisfied,
            "decided_at": decided_at(self.formula, satisfied, trace),
            "failures": [self._describe(failure, trace) for failure in islice(reasons, self.max_events)],
            "more_failures": next(reasons, None) is not None,
        } | (self.payments.result() if self.payments else {})

    def _describe(self, failure: Failure, trace: TraceBits) -> Result:
        return {
            "conjunct": printable(failure.conjunct, self.dialect),
            "owed": printable(failure.owed, self.dialect),
            "arose_at": failure.arose_at,
            "arose_on": sorted(trace.label(failure.arose_at - 1)),
            "broken_at": failure.broken_at,
            "broken_by": failure.broken_at and sorted(trace.label(failure.broken_at - 1)),
        }
