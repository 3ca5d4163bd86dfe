"""Runs a reward machine on one trace."""

import copy

from sattl.logic.labels import Label
from sattl.machines.machine import Machine
from sattl.traces.checking import Result
from sattl.traces.payments import Payments


class MachineCheck:
    """A trace satisfies a reward machine if its run finishes."""

    def __init__(self, machine: Machine, max_events: int) -> None:
        self.payments, self.steps = Payments(machine, max_events), 0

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
