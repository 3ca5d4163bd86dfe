"""The result of a machine's step."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Step(NamedTuple):
    """What one label did to one run.

    Attributes:
        reward: what the step pays.
        finished: the whole task is done, now or earlier.
        completed: the step reached a SATTL task's goal, was accepting under LTL, or otherwise came nearer to finishing.
        violation: the step broke a safety condition, or made the task impossible.
        failed: the run has ended unfinished, now or earlier.
        accepting: the step is one of those that a task over infinite traces asks for again and again.
    """

    reward: float
    finished: bool = False
    completed: bool = False
    violation: bool = False
    failed: bool = False
    accepting: bool = False


class Steps(NamedTuple):
    """The fields of `Step`, as arrays with an entry per run."""

    reward: NDArray[np.float64]
    finished: NDArray[np.bool_]
    completed: NDArray[np.bool_]
    violation: NDArray[np.bool_]
    failed: NDArray[np.bool_]
    accepting: NDArray[np.bool_]
