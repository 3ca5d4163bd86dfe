from sattl.logic.labels import Label
from sattl.machines.machine import Machine
from sattl.machines.monitor import Monitor
from sattl.traces.checking import Result

class Payments:
    monitor: Monitor
    over_at: int
    def __init__(self, machine: Machine, max_events: int) -> None: ...
    def step(self, label: Label, end: bool) -> None: ...
    def result(self) -> Result: ...
