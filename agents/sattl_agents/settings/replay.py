"""The settings of the learner from replay."""

import math
from typing import Annotated

import numpy as np
from pydantic import Field

from sattl_agents.settings.algorithms import AlgorithmSettings
from sattl_agents.settings.tables import Count

_LEAST_STEPS_PER_UPDATE = 4
_MOST_STEPS = 384  # in an update
_LEAST_STEPS = 64
_FEW_NUMBERS = 24  # in an observation, up to which an update costs about the same
_WARM_UP = 2000  # steps


class ReplaySettings(AlgorithmSettings):
    """Learning, by replay"""

    scope = "is for replay"

    updates: Annotated[float, Field(gt=0)] = 135.0
    """After n steps there have been this many updates times the cube root of n, and at most one for 4 steps."""
    pieces: Count | None = None
    """The pieces of episodes in an update. By default they have 384 steps in all, or fewer of large observations."""
    piece_steps: Annotated[int, Field(ge=1, le=32)] = 4
    """The steps in each piece."""
    fit_discount: bool = True
    """Keep fitting the discount to how long tasks take. By default it does, unless a discount is given."""
    replay_megabytes: Annotated[float, Field(gt=0)] = 512.0
    """The most memory that stored steps take. Past that, the oldest are dropped."""

    def pieces_for(self, row: np.dtype) -> int:
        """`pieces`, or the default for observations that are such records."""
        numbers = sum(math.prod(row[key].shape) for key in row.names or ())
        steps = _MOST_STEPS * min((_FEW_NUMBERS / numbers) ** 0.35, 1)
        return self.pieces or math.ceil(max(steps, _LEAST_STEPS) / self.piece_steps)

    def updates_by(self, steps: int) -> int:
        """How many updates there have been after so many steps. They begin slowly, or would overfit the first few."""
        return int(min(steps * min(steps / _WARM_UP, 1) / _LEAST_STEPS_PER_UPDATE, self.updates * steps ** (1 / 3)))
