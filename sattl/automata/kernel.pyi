from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from sattl.automata.outcomes import Step

class Program:
    columns: dict[str, int]
    def __init__(
        self, atoms: tuple[str, ...], tests: NDArray[np.int32], tasks: NDArray[np.int32], sets: NDArray[np.uint64]
    ) -> None: ...

class Run:
    violations: int
    _completed: int
    _sets: memoryview
    def __init__(self, program: Program, results: tuple[Step, ...]) -> None: ...
    def reset(self) -> None: ...
    def step(self, label: Iterable[str], end: bool = False) -> Step: ...
    def _save(self) -> tuple[int, int, int]: ...
    def _load(self, offered: int, safe: int, violations: int) -> None: ...
