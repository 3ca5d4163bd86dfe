from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sattl.machines.kernel import Kernel
from sattl.machines.steps import Steps

_Bytes = NDArray[np.uint8]

class Runs:
    states: NDArray[np.uint64]
    width: int
    needed: int
    def __init__(self, kernels: list[Kernel]) -> None: ...
    def state(self, run: int) -> int: ...
    def assign(self, run: int, kernel: Kernel, state: int) -> None: ...
    def restart(self, which: _Bytes) -> None: ...
    def encode(self, labels: Sequence[Iterable[str]]) -> _Bytes: ...
    def step(
        self, labels: _Bytes, endings: _Bytes, infos: Sequence[Any] | None, guesses: list[int] | None
    ) -> Steps: ...
    def step_events(
        self, events: NDArray[np.int64], endings: _Bytes, infos: Sequence[Any] | None, guesses: list[int] | None
    ) -> Steps: ...
