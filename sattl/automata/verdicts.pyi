from collections.abc import Iterable

from sattl.automata.kernel import Program

class Verdicts:
    satisfied_at: tuple[int, int, int]
    lost_at: tuple[int, int, int]
    setback_at: tuple[int, int, int]
    def __init__(self, program: Program) -> None: ...
    def copy(self) -> Verdicts: ...
    def step(self, label: Iterable[str], end: bool) -> None: ...
