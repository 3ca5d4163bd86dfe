"""How long a run will take, from a few updates on this machine."""

import time
from functools import cache

from sattl_agents.bench import fresh_learner, steps_per_second
from sattl_agents.recipe import Recipe
from sattl_agents.sources.user_code import UserCode

_PROBE_ENVS = 8  # in the tiny update that is timed first
_SLOW = 0.1  # seconds


def training_seconds(recipe: Recipe, code: UserCode) -> float:
    """How long a run's training will take on this machine."""
    if recipe.run.minutes:
        return 60 * recipe.run.minutes
    device = "cpu" if recipe.run.device == "cpu" else "auto"  # the GPU that it asks for may be a cluster's
    return (recipe.run.steps or 0) / _rate(recipe.changed(seed=0, steps=1, device=device), code)


@cache
def _rate(recipe: Recipe, code: UserCode) -> float:
    """Steps per second. If even a tiny update is slow, it is all arithmetic, and a whole one would tell no more."""
    with fresh_learner(recipe.changed(envs=_PROBE_ENVS, rollout=1), code) as learner:
        for _ in range(2):
            began = time.perf_counter()
            learner.update(0)
        seconds = time.perf_counter() - began
    if seconds > _SLOW:
        return _PROBE_ENVS / seconds
    return steps_per_second(recipe.changed(rollout=min(recipe.algorithm.rollout, 4)), 0, code)
