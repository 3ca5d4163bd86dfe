from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sattl.machines.kernel import Kernel
from sattl.machines.rewards import Shaping
from sattl.machines.steps import Step

_Ints = NDArray[np.int32]
UNREACHABLE: int

class GraphKernel(Kernel):
    def __init__(
        self,
        atoms: Sequence[str],
        start: int,
        arrays: Sequence[_Ints],
        for_ever: int,
        steps: Sequence[Step],
        shaping: Shaping | None,
        functions: dict[int, tuple[str, Callable[[Any], float]]],
    ) -> None: ...

def shorten(tests: _Ints, roots: _Ints, targets: _Ints, distances: _Ints) -> None: ...
