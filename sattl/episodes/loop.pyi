from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sattl.episodes.scores import Scores
from sattl.episodes.seeds import Mask
from sattl.episodes.tasks import CompiledTask
from sattl.logic.labels import Label
from sattl.machines.monitor import Monitor

def begin_runs(
    runs: list[Monitor], tasks: list[CompiledTask], indices: list[int], drawn: list[CompiledTask]
) -> None: ...
def step_runs(
    runs: list[Monitor],
    tasks: list[CompiledTask],
    labels: list[Label],
    step: Any,
    playing: Mask,
    guesses: Sequence[int] | None,
    ended: Mask,
    changed: Mask,
) -> Scores: ...
def has_progressed(run: Monitor, task: CompiledTask) -> bool: ...
def describe_runs(
    runs: list[Monitor], tasks: list[CompiledTask], texts: NDArray[np.object_], changed: Mask
) -> None: ...
