"""What an arena must say about itself. The simulator does the rest."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, NDArray

from sattl.errors import require_known
from sattl.following.alphabet import Alphabet
from sattl_envs.levels.level import Level
from sattl_envs.levels.terrain import Terrain
from sattl_envs.rendering.moments import Scene
from sattl_envs.shortest import Graph


class Arena(ABC):
    """Its kernel is a module of three functions, which work in place on a row per environment:

    - `place(states, streams, which)` begins episodes, with each environment's stream of random numbers;
    - `move(states, actions, which, held, left)` steps. It sets a bit of `held` per atom that holds, in the order of
      `alphabet.atoms`, and `left` where the episode terminates;
    - `look(states, *observations)` fills an array per key of the observation.
    """

    name: str
    env_id: str
    kernel: Any
    state: np.dtype  # of one environment
    alphabet: Alphabet  # its first label is the empty one
    horizon: int
    actions: tuple[str, ...]  # the choices or, if it is `continuous`, the numbers of one action
    continuous = False
    fps = 20  # steps a second, when people watch
    places: tuple[str, int] | None = None  # the key that shows a few numbers for each place, and the axis of those

    @abstractmethod
    def observation_space(self) -> spaces.Space: ...

    def action_space(self) -> spaces.Space:
        count = len(self.actions)
        return spaces.Box(-1, 1, (count,), np.float32) if self.continuous else spaces.Discrete(count)

    @abstractmethod
    def scene(self, state: NDArray) -> Scene: ...

    @abstractmethod
    def terrain(self) -> Terrain: ...

    @abstractmethod
    def level_of(self, state: NDArray) -> Level:
        """Of a state in which an episode begins."""

    @abstractmethod
    def state_of(self, level: Level) -> ArrayLike:
        """Of a level that fits the terrain."""

    def graph(self, state: NDArray) -> Graph | None:
        """With this, the planner finds the exact optimum."""
        return None

    @property
    def has_planner(self) -> bool:
        return type(self).graph is not Arena.graph

    def __reduce__(self) -> tuple[object, ...]:
        return find_arena, (self.name,)


ARENAS: dict[str, Arena] = {}  # the package fills it


def find_arena(name: str) -> Arena:
    require_known("world", name, ARENAS)
    return ARENAS[name]
