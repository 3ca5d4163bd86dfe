"""Warehouse, as StructLTL has it: the agent of Zones carries vases and crates among three regions."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from sattl.routes.alphabet import Alphabet
from sattl_envs.levels.level import Level, Terrain
from sattl_envs.rendering.moments import Ground, Mark, Region, Scene
from sattl_envs.worlds import warehouse_kernel
from sattl_envs.worlds.arena import Arena
from sattl_envs.worlds.warehouse_kernel import FIELDS, REACH, RECTANGLES, SIDE, STATE_LENGTH

_KINDS = ("vase", "crate")
_EACH = 4  # objects of a kind
_LOADS = ((), ("vase",), ("crate",), _KINDS)
_PLACES = ((), *((region,) for region in RECTANGLES))
_EDGE = SIDE / 2  # a picture has the centre of the square at 0
_REGIONS = tuple(Region(name, *(line - _EDGE for line in sides)) for name, sides in RECTANGLES.items())


class Warehouse(Arena):
    """An object's kind holds while one is carried, so labels combine. Leaving the square terminates the episode."""

    name = "warehouse"
    env_id = "sattl/Warehouse-v0"
    kernel = warehouse_kernel
    state = np.dtype((np.float64, STATE_LENGTH))
    alphabet = Alphabet(name, tuple(frozenset(load + place) for load, place in product(_LOADS, _PLACES)))
    horizon = 1000
    controls = ("thrust", "turn")
    actions = ("nothing", "pick up a vase", "pick up a crate", "drop the vase", "drop the crate")

    def observation_space(self) -> spaces.Space:
        lidar = spaces.Box(0, 1, (len(_KINDS), 16), np.float32)
        return spaces.Dict({"body": spaces.Box(-2, SIDE + 1, (15,), np.float32), "lidar": lidar})

    def scene(self, state: NDArray) -> Scene:
        fields = _fields(state)
        carried = fields["carried"].astype(int).tolist()
        marks = tuple(
            Mark(kind, x - _EDGE, y - _EDGE, REACH)
            for number, (kind, (x, y)) in enumerate(_objects(fields), 1)
            if number not in carried
        )
        position = complex(fields["body"]["position"])
        return Scene(
            Ground(_EDGE, marks, regions=_REGIONS),
            (position.real - _EDGE, position.imag - _EDGE),
            float(fields["body"]["heading"]),
            tuple(kind for kind, number in zip(_KINDS, carried, strict=True) if number),
        )

    def terrain(self) -> Terrain:
        objects = dict.fromkeys(_KINDS, (_EACH, ("x", "y")))
        return Terrain(places={**objects, "start": (1, ("x", "y", "heading"))}, span=(0, SIDE))

    def level_of(self, state: NDArray) -> Level:
        fields = _fields(state)
        position = complex(fields["body"]["position"])
        start = (position.real, position.imag, float(fields["body"]["heading"]))
        return Level(world=self.name, places=(*_objects(fields), ("start", start)))


def _fields(state: NDArray) -> np.void:
    """A state's numbers by name. NumPy shows a point as a complex number."""
    return np.ascontiguousarray(state).view(FIELDS)[0]


def _objects(fields: np.void) -> Iterator[tuple[str, tuple[float, float]]]:
    """Each object's kind, and where it lies or last lay."""
    for index, place in enumerate(fields["objects"].tolist()):
        yield _KINDS[index // _EACH], (place.real, place.imag)
