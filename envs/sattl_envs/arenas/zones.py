"""Zones, as jaxolotl has it, without MuJoCo: a point mass with a lidar, among eight coloured discs."""

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from sattl.following.alphabet import Alphabet
from sattl_envs.arenas import zones_kernel
from sattl_envs.arenas.arena import Arena, Mark, Scene
from sattl_envs.arenas.zones_kernel import EDGE, RADIUS, STATE_LENGTH

_COLOURS = ("red", "green", "purple", "yellow")


class Zones(Arena):
    name = "zones"
    env_id = "sattl/Zones-v0"
    kernel = zones_kernel
    state = np.dtype((np.float64, STATE_LENGTH))
    alphabet = Alphabet.one_at_a_time(name, _COLOURS)
    horizon = 1000
    actions = ("thrust", "turn")
    continuous = True
    places = ("lidar", 0)

    def observation_space(self) -> spaces.Space:
        lidar = spaces.Box(0, 1, (len(_COLOURS), 16), np.float32)
        return spaces.Dict({"body": spaces.Box(-3, 3, (5,), np.float32), "lidar": lidar})

    def scene(self, state: NDArray) -> Scene:
        *discs, position, (heading, _) = state[:20].reshape(-1, 2).tolist()
        marks = [Mark(_COLOURS[index // 2], x, y, RADIUS) for index, (x, y) in enumerate(discs)]
        return Scene(EDGE, marks, tuple(position), heading)
