from collections.abc import Iterable
from typing import Any

from sattl.machines.kernel import Kernel
from sattl.machines.steps import Step

class Run:
    violations: int
    completed: int
    total_reward: float
    finished: bool
    failed: bool
    state: int
    previous_state: int
    def __init__(self, kernel: Kernel) -> None: ...
    def reset(self, state: int | None = None) -> None: ...
    def step(
        self, label: Iterable[str], end: bool = False, truncated: bool = False, info: Any = None, guess: int = 0
    ) -> Step: ...
