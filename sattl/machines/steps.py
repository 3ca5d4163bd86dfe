"""The result of a step. It unpacks into four values, and has `failed` as an attribute only."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray


class _StepFields(NamedTuple):
    reward: float
    finished: bool  # the whole task is done, now or earlier
    completed: bool  # this step reached a SATTL task's goal, or brought another machine nearer to finishing
    violation: bool


class Step(_StepFields):
    """One step of one run."""

    failed = False  # the run has ended unfinished, now or earlier

    def __new__(
        cls,
        reward: float,
        finished: bool = False,
        completed: bool = False,
        violation: bool = False,
        failed: bool = False,
    ) -> Self:
        step = tuple.__new__(cls, (float(reward), finished, completed, violation))
        step.failed = failed
        return step

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}, failed={self.failed})"


class _StepsFields(NamedTuple):
    reward: NDArray[np.float64]
    finished: NDArray[np.bool_]
    completed: NDArray[np.bool_]
    violation: NDArray[np.bool_]


class Steps(_StepsFields):
    """The fields of `Step`, as arrays."""

    failed: NDArray[np.bool_]

    @classmethod
    def of(cls, reward: NDArray[np.float64], flags: NDArray[np.bool_]) -> Self:
        """`flags` stacks finished, completed, violation and failed."""
        steps = tuple.__new__(cls, (reward, flags[0], flags[1], flags[2]))
        steps.failed = flags[3]
        return steps
