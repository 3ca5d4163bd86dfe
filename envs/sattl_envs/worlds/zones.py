"""Zones, as jaxolotl has it, without MuJoCo: a point mass with a lidar, among eight coloured discs."""

import cmath
from types import ModuleType

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from sattl.routes.alphabet import Alphabet
from sattl_envs.levels.level import Level, Terrain
from sattl_envs.rendering.moments import Ground, Mark, Scene
from sattl_envs.worlds import zones_kernel, zones_nm_kernel
from sattl_envs.worlds.arena import Arena
from sattl_envs.worlds.zones_kernel import EDGE, RADIUS, STATE_LENGTH

_COLOURS = ("red", "green", "purple", "yellow")


class Zones(Arena):
    """Continuous thrust and turn. Leaving the square terminates the episode."""

    name = "zones"
    env_id = "sattl/Zones-v0"
    kernel: ModuleType = zones_kernel
    state = np.dtype((np.float64, STATE_LENGTH))
    alphabet = Alphabet.one_at_a_time(name, _COLOURS)
    horizon = 1000
    controls = ("thrust", "turn")
    places = ("lidar", 0)

    def observation_space(self) -> spaces.Space:
        lidar = spaces.Box(0, 1, (len(_COLOURS), 16), np.float32)
        return spaces.Dict({"body": spaces.Box(-3, 3, (5,), np.float32), "lidar": lidar})

    def scene(self, state: NDArray) -> Scene:
        (fields,) = np.ascontiguousarray(state).view(zones_kernel.FIELDS)  # NumPy shows a point as a complex number
        discs = [(index, at) for index, at in enumerate(fields["discs"].tolist()) if cmath.isfinite(at)]
        position = complex(fields["body"]["position"])
        marks = [Mark(_COLOURS[index // 2], at.real, at.imag, RADIUS) for index, at in discs]
        return Scene(Ground(EDGE, tuple(marks)), (position.real, position.imag), float(fields["body"]["heading"]))

    def terrain(self) -> Terrain:
        discs = dict.fromkeys(_COLOURS, (2, ("x", "y")))
        return Terrain(places={**discs, "start": (1, ("x", "y", "heading"))}, span=(-EDGE, EDGE))

    def level_of(self, state: NDArray) -> Level:
        scene = self.scene(state)
        discs = ((mark.atom, (mark.x, mark.y)) for mark in scene.ground.marks)
        return Level(world=self.name, places=(*discs, ("start", (*scene.position, scene.heading or 0.0))))


class NonMyopicZones(Zones):
    """From the first step inside a purple disc, both green discs are gone. No automaton knows that."""

    name = "zones-nm"
    env_id = "sattl/ZonesNM-v0"
    kernel = zones_nm_kernel
    alphabet = Alphabet.one_at_a_time(name, _COLOURS)
