"""What one step of the task automaton can do, and what it pays."""

import math
from dataclasses import astuple, dataclass
from enum import IntEnum
from numbers import Real
from typing import NamedTuple

from sattl.errors import SattlError


class Outcome(IntEnum):
    STEP = 0  # some task is still safe
    VIOLATION = 1
    GOAL = 2  # a task is completed and others follow
    FINISH = 3
    OVER = 4  # the run had finished before


class Step(NamedTuple):
    """The result of one step."""

    reward: float
    finished: bool  # the whole formula is done, now or earlier
    completed: bool  # a task's goal was reached at this step
    violation: bool


@dataclass(frozen=True, kw_only=True)
class Rewards:
    """The reward for reaching a goal, for any other safe step, and for a violation."""

    goal: float = 1.0
    step: float = -0.05
    violation: float = -1.0

    def __post_init__(self) -> None:
        if not all(isinstance(value, Real) and math.isfinite(value) for value in astuple(self)):
            raise SattlError(f"rewards must be finite numbers, not {self}")


PAPER_REWARDS = Rewards()


def results(rewards: Rewards) -> tuple[Step, ...]:
    """The `Step` for each `Outcome`."""
    if not isinstance(rewards, Rewards):
        raise SattlError(f"rewards must be a sattl.Rewards(goal=..., step=..., violation=...), not {rewards!r}")
    return (
        Step(float(rewards.step), False, False, False),
        Step(float(rewards.violation), False, False, True),
        Step(float(rewards.goal), False, True, False),
        Step(float(rewards.goal), True, True, False),
        Step(0.0, True, False, False),
    )


def outcome_of(step: Step) -> Outcome:
    if step.completed:
        return Outcome.FINISH if step.finished else Outcome.GOAL
    return Outcome.OVER if step.finished else Outcome(step.violation)
