"""Anything that chooses actions in a simulator, and the two yardsticks: the planner and the random walker."""

import copy
import itertools
import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Protocol

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode
from numpy.typing import NDArray

from sattl_envs.dice import Dice
from sattl_envs.engine.simulator import Simulator, Stepped
from sattl_envs.planner import best_plan, shortest_plan
from sattl_envs.worlds.world import Bytes


class Player(Protocol):
    def begin(self, simulator: Simulator, dice: Dice) -> None:
        """Get ready for the episodes that have just been reset."""

    def play(self, observations: Bytes, playing: NDArray[np.intp], progressed: NDArray[np.bool_]) -> NDArray[np.int64]:
        """Actions for the environments listed in `playing`. `progressed` marks those on a new task."""


class RandomWalker:
    """If it `replays`, it rolls each episode's own dice where there are any."""

    def __init__(self, action: Any = None, replays: bool = False) -> None:
        self._action, self._replays = action, replays

    def begin(self, simulator: Any, dice: Dice) -> None:
        self._space: Any = copy.copy(self._action or spaces.Discrete(len(simulator.world.actions)))
        self._space.seed(dice.seed)
        self._rng, self._dice, self._steps = np.random.default_rng(dice.seed), dice, itertools.count()

    def play(self, observations: Any, playing: NDArray[np.intp], progressed: NDArray[np.bool_]) -> NDArray:
        space, is_discrete = self._space, type(self._space) is not spaces.Box
        if self._replays and self._dice.episodes is not None:
            rolls = self._dice.roll(playing, next(self._steps), math.prod(space.shape)).reshape(-1, *space.shape)
            return (rolls * space.n).astype(int) if is_discrete else (2 * rolls - 1).astype(space.dtype)
        if is_discrete:
            return space.start + self._rng.integers(space.n, size=len(playing))
        if space.is_bounded():
            return self._rng.uniform(space.low, space.high, (len(playing), *space.shape))
        return np.array([space.sample() for _ in playing])


class Planner:
    """Plays for the best return or, if `shortest`, for the fewest steps."""

    def __init__(self, shortest: bool = False) -> None:
        self._plan = shortest_plan if shortest else best_plan

    def begin(self, simulator: Simulator, dice: Dice) -> None:
        self._routes = [iter(self._plan(simulator.snapshot(env)).actions) for env in range(simulator.count)]

    def play(self, observations: Bytes, playing: NDArray[np.intp], progressed: NDArray[np.bool_]) -> NDArray[np.int64]:
        return np.array([next(self._routes[env]) for env in playing])


YARDSTICKS: dict[str, Callable[[], Player]] = {"planner": Planner, "random": partial(RandomWalker, replays=True)}


def play_out(player: Player, simulator: Simulator, dice: Dice) -> Iterator[tuple[NDArray[np.int64], Stepped]]:
    """Play the episode that each environment has just begun. Yields each step's actions and result."""
    player.begin(simulator, dice)
    observations, progressed = simulator.observe(), np.zeros(simulator.count, bool)
    while len(playing := np.flatnonzero(simulator.episodes["ended"] == 0)):
        actions = np.zeros(simulator.count, np.int64)
        actions[playing] = player.play(observations, playing, progressed)
        step = simulator.step(actions, AutoresetMode.DISABLED)
        observations, progressed = step.observations, step.progressed
        yield actions, step
