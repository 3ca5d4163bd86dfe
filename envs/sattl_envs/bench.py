"""The worlds' part of `sattl bench`."""

from collections.abc import Callable, Iterator
from itertools import cycle
from typing import Any

import gymnasium
import numpy as np

from sattl.bench.timing import Measurement, seconds_per_call, usable_cores
from sattl_envs.worlds import WORLDS

STEPS = 50


def stepper(env_id: str, count: int, **arguments: Any) -> Callable[[], None]:
    """Each call takes `STEPS` random steps in every environment, resets included."""
    envs = gymnasium.make_vec(env_id, count, **arguments)
    envs.reset(seed=0)
    actions = np.random.default_rng(0).integers(int(envs.single_action_space.n), size=(7, STEPS, count))  # type: ignore[attr-defined]
    rounds = cycle(actions)

    def step() -> None:
        for row in next(rounds):
            envs.step(row)

    return step


def measure(budget: float) -> Iterator[Measurement]:
    threads = min(usable_cores(), 8)
    for name, world in WORLDS.items():
        for stage, count, arguments in (
            ("1,024 in tiles", 1024, {}),
            ("256 in pixels", 256, {"observation": "pixels"}),
            (f"32,768 in tiles, threads={threads}", 32_768, {"threads": threads}),
        ):
            seconds = seconds_per_call(stepper(world.env_id, count, **arguments), budget)
            yield Measurement(stage, name, STEPS * count / seconds, "steps/s")
