"""Tasks as an agent is shown them: a role for each label that its world can give."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Tasks = NDArray[np.uint8]  # [..., window, labels] of `Role`. Past the last task, every label is harmless.


class Role(IntEnum):
    """A task with no goal is to keep off what is forbidden until the episode ends."""

    HARMLESS = 0
    GOAL = 1
    FORBIDDEN = 2


class Routes(NamedTuple):
    """The ways on from one state, of which an agent follows one. The shortest come first."""

    tasks: Tasks  # [routes, window, labels]
    rest: NDArray[np.int64]  # per route, the tasks that lie past its window
