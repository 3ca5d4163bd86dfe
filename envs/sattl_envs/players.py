"""Anything that chooses actions in a simulator, and the two yardsticks: the planner and the random walker."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import NDArray

from sattl_envs.engine.simulator import Simulator, Transition
from sattl_envs.planner import best_plan, shortest_plan
from sattl_envs.worlds.world import Bytes


class Player(Protocol):
    def begin(self, simulator: Simulator, seed: int) -> None:
        """Get ready for the episodes that have just been reset."""

    def play(self, observations: Bytes, playing: NDArray[np.intp], progressed: NDArray[np.bool_]) -> NDArray[np.int64]:
        """Actions for the environments listed in `playing`. `progressed` marks those on a new task."""


class RandomWalker:
    def begin(self, simulator: Simulator, seed: int) -> None:
        self._rng, self._actions = np.random.default_rng(seed), len(simulator.world.actions)

    def play(self, observations: Bytes, playing: NDArray[np.intp], progressed: NDArray[np.bool_]) -> NDArray[np.int64]:
        return self._rng.integers(self._actions, size=len(playing))


class Planner:
    """Plays for the best return or, if `shortest`, for the fewest steps."""

    def __init__(self, shortest: bool = False) -> None:
        self._plan = shortest_plan if shortest else best_plan

    def begin(self, simulator: Simulator, seed: int) -> None:
        self._routes = [iter(self._plan(simulator.snapshot(env)).actions) for env in range(simulator.count)]

    def play(self, observations: Bytes, playing: NDArray[np.intp], progressed: NDArray[np.bool_]) -> NDArray[np.int64]:
        return np.array([next(self._routes[env]) for env in playing])


YARDSTICKS: dict[str, type[Player]] = {"planner": Planner, "random": RandomWalker}


def play_out(player: Player, simulator: Simulator, seed: int) -> Iterator[tuple[NDArray[np.int64], Transition]]:
    """Play the episode that each environment has just begun. Yields each step's actions and result."""
    player.begin(simulator, seed)
    observations, progressed = simulator.observe(), np.zeros(simulator.count, bool)
    while len(playing := np.flatnonzero(simulator.episodes["ended"] == 0)):
        actions = np.zeros(simulator.count, np.int64)
        actions[playing] = player.play(observations, playing, progressed)
        step = simulator.step(actions, AutoresetMode.DISABLED)
        observations, progressed = step.observations, step.progressed
        yield actions, step
