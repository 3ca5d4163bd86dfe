from collections.abc import Iterable

from sattl.machines.kernel import Kernel

class Verdicts:
    steps: int
    satisfied_at: tuple[int, int, int]
    lost_at: tuple[int, int, int]
    setback_at: tuple[int, int, int]
    def __init__(self, kernel: Kernel) -> None: ...
    def copy(self) -> Verdicts: ...
    def step(self, label: Iterable[str], end: bool) -> None: ...
