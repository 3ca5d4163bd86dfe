"""The worlds' part of `sattl bench`."""

from collections.abc import Callable, Iterator
from typing import Any

import gymnasium

from sattl.bench.timing import Measurement, seconds_per_call
from sattl_envs.worlds import WORLDS

STEPS = 50


def stepper(env_id: str, count: int, **arguments: Any) -> Callable[[], None]:
    """Each call takes `STEPS` random steps in every environment, resets included."""
    envs = gymnasium.make_vec(env_id, count, **arguments)
    envs.reset(seed=0)
    envs.action_space.seed(0)
    actions = [envs.action_space.sample() for _ in range(STEPS)]

    def step() -> None:
        for row in actions:
            envs.step(row)

    return step


def measure(budget: float) -> Iterator[Measurement]:
    """Steps per second in each world, spending `budget` seconds on each figure."""
    for name, world in WORLDS.items():
        for stage, (count, options) in world.benchmarks().items():
            seconds = seconds_per_call(stepper(world.env_id, count, **options), budget)
            yield Measurement(stage, name, STEPS * count / seconds, "steps/s")
