"""What a formula's steps pay."""

import math
from dataclasses import astuple, dataclass
from numbers import Real
from typing import Self

from sattl.errors import SattlError


@dataclass(frozen=True, kw_only=True)
class Rewards:
    """The rewards of a formula. The defaults are the paper's.

    Args:
        goal: for finishing the formula, and for each accepting step of LTL.
        step: for a step at which nothing else is paid.
        violation: for breaking a safety condition.
        subgoal: for completing a SATTL task that others follow. By default, `goal`.
        failure: for the step at which a run fails. By default SATTL pays it like any other, and LTLf pays `violation`.
    """

    goal: float = 1.0
    step: float = -0.05
    violation: float = -1.0
    subgoal: float | None = None
    failure: float | None = None

    def __post_init__(self) -> None:
        goal, step, violation, *optional = astuple(self)
        if not all(map(_is_finite, (goal, step, violation, *(value for value in optional if value is not None)))):
            raise SattlError(f"rewards must be finite numbers, not {self}")

    @classmethod
    def sparse(cls) -> Self:
        """+1 for finishing, -1 for a violation or for failing, and otherwise 0. The wrappers pay it by default."""
        return cls(step=0.0, subgoal=0.0, failure=-1.0)


@dataclass(frozen=True, kw_only=True)
class Shaping:
    """Potential-based shaping: a step also pays `scale * (distance before - discount * distance after)`.

    Args:
        discount: the learner's own. With it, shaping leaves the optimal policies as they are.
        scale: what coming one step nearer to finishing is worth.
    """

    discount: float
    scale: float = 1.0

    def __post_init__(self) -> None:
        if not all(map(_is_finite, astuple(self))) or not 0 <= self.discount <= 1 or self.scale < 0:
            raise SattlError(f"shaping needs a discount from 0 to 1 and a scale of at least 0, not {self}")


def _is_finite(value: object) -> bool:
    return isinstance(value, Real) and math.isfinite(value)


PAPER_REWARDS = Rewards()
