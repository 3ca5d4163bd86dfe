"""FlatWorld (Voloshin et al., 2023), as DeepLTL has it: a point among fixed circles of colour, some overlapping."""

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from sattl.routes.alphabet import Alphabet
from sattl_envs.levels.level import Level, Terrain
from sattl_envs.rendering.moments import Ground, Mark, Scene
from sattl_envs.worlds import flatworld_kernel
from sattl_envs.worlds.arena import Arena
from sattl_envs.worlds.flatworld_kernel import CIRCLES, COLOURS, EDGE

_OVERLAPS = ("red magenta", "blue green", "blue aqua", "green aqua", "blue green aqua")


class FlatWorld(Arena):
    """Moves of 0.08 in eight directions. Leaving the square terminates the episode."""

    name = "flatworld"
    env_id = "sattl/FlatWorld-v0"
    kernel = flatworld_kernel
    state = np.dtype((np.float64, 2))
    alphabet = Alphabet(name, tuple(frozenset(label.split()) for label in ("", *COLOURS, *_OVERLAPS)))
    horizon = 500
    actions = ("north", "east", "south", "west", "north-east", "south-east", "north-west", "south-west", "stay")

    def observation_space(self) -> spaces.Space:
        return spaces.Box(-EDGE - 0.1, EDGE + 0.1, (2,), np.float32)  # the last step may leave the square

    def scene(self, state: NDArray) -> Scene:
        return Scene(Ground(EDGE, tuple(map(Mark._make, CIRCLES))), tuple(state.tolist()))

    def terrain(self) -> Terrain:
        return Terrain(places={"start": (1, ("x", "y"))}, span=(-EDGE, EDGE))

    def level_of(self, state: NDArray) -> Level:
        return Level(world=self.name, places=(("start", tuple(state.tolist())),))
