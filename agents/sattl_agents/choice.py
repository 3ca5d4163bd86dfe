"""Chooses among a state's routes by the critic's values."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sattl.following.routes import Role, Routes
from sattl_agents.spaces import GuidedSpaces


def best_routes(
    values: NDArray[np.floating],
    routes: Sequence[Routes],
    followed: NDArray[np.intp],
    spaces: GuidedSpaces,
    discount: float,
) -> NDArray[np.intp]:
    """Per environment, the number of its best route. `followed` has that of its last step, or -1.

    A route's worth is its value, scaled to be 1 for finishing at once and 0 for never. Each task past the window
    multiplies it by what a task is worth on average, in that environment's routes. The route that is being followed
    counts as a little nearer than it is, or the critic's errors could lead to and fro for ever.
    """
    counts = np.array([len(one.rest) for one in routes])
    starts, owners = counts.cumsum() - counts, np.repeat(np.arange(len(counts)), counts)
    shown = np.concatenate([(one.tasks == Role.GOAL).any(2).sum(1) for one in routes]).clip(1)
    never = spaces.step_reward / max(1 - discount, 0.01)
    worths = (values - never) / (1 - never) / (shown if spaces.pays_each_task else 1)
    per_task = np.add.reduceat(worths.clip(0.01, 1) ** (1 / shown), starts) / counts
    discounts = per_task[owners] ** np.concatenate([one.rest for one in routes])
    scores = np.where(worths > 0, worths * discounts, worths)
    kept = np.arange(len(scores)) == (starts + followed)[owners]
    scores[kept] += abs(scores[kept]) * (1 - discount)
    return np.lexsort((-scores, owners))[starts] - starts
