from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sattl.episodes.scores import Scores
from sattl.logic.labels import Label
from sattl.machines.monitor import Monitor

def step_runs(
    runs: list[Monitor],
    labels: list[Label],
    numbers: NDArray[np.int64],
    terminated: NDArray[np.bool_],
    truncated: NDArray[np.bool_],
    playing: NDArray[np.bool_],
    infos: Sequence[Any] | None,
    guesses: Sequence[int] | None,
) -> Scores: ...
