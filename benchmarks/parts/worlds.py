"""The worlds beside EnvPool and the minigrid package, under random actions, resets included."""

from collections.abc import Callable, Iterator

import envpool
import gymnasium
import numpy as np
from minigrid.wrappers import ImgObsWrapper, RGBImgPartialObsWrapper

from benchmarks.parts.racing import Row, race, rate
from sattl_envs.bench import STEPS, stepper
from sattl_envs.worlds import WORLDS

PEER_ID = "MiniGrid-Empty-8x8-v0"  # the cheapest grid of about our training size


def stock_pixels() -> gymnasium.Env:
    return ImgObsWrapper(RGBImgPartialObsWrapper(gymnasium.make(PEER_ID, agent_view_size=5)))


def peer_stepper(envs: gymnasium.vector.VectorEnv, count: int, steps: int) -> Callable[[], None]:
    envs.reset()
    actions = np.random.default_rng(0).integers(3, size=(steps, count))

    def step() -> None:
        for row in actions:
            envs.step(row)

    return step


def rows() -> Iterator[Row]:
    pool = rate(10 * 1024, peer_stepper(envpool.make_gymnasium(PEER_ID, num_envs=1024, num_threads=1), 1024, 10))
    stock = rate(20 * 8, peer_stepper(gymnasium.vector.SyncVectorEnv([stock_pixels] * 8), 8, 20))
    for name in ("minecraft", "minigrid"):
        world = WORLDS[name]
        yield race(f"{name} tiles vs EnvPool", rate(STEPS * 1024, stepper(world.env_id, 1024)), pool, plotted=True)
        two, one = (rate(STEPS * 65_536, stepper(world.env_id, 65_536, threads=threads)) for threads in (2, 1))
        yield race(f"{name} tiles, 2 threads vs 1", two, one, turns=9)
        yield race(
            f"{name} pixels vs minigrid",
            rate(STEPS * 256, stepper(world.env_id, 256, observation="pixels")),
            stock,
            plotted=True,
        )
