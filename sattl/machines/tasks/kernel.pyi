from collections.abc import Iterable, Sequence

from sattl.machines.kernel import Kernel
from sattl.machines.rewards import Shaping
from sattl.machines.steps import Step
from sattl.machines.tasks.program import Program

HOLDS: int
FAILS: int
AT_END: int

class TaskKernel(Kernel):
    def __init__(self, program: Program, steps: Sequence[Step], shaping: Shaping | None, fatal: bool) -> None: ...
    def goal_holds(self, task: int, label: Iterable[str], end: bool) -> bool: ...
