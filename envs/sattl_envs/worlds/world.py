"""What a world must say about itself. The engine does the rest."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sattl.errors import SattlError, require_known
from sattl_envs.engine.board import FIRST_OBJECT, MAX_SIZE, Family
from sattl_envs.levels.terrain import Terrain
from sattl_envs.worlds import mosaic

SYMBOLS = ("+", "-", "|", "&", "U", "true", "end")  # of an instruction
TRAINING_SIZES = {7: 0.5, 8: 0.1, 9: 0.1, 10: 0.3}

Bytes = NDArray[np.uint8]


class Layout(NamedTuple):
    """How many of each thing a map gets. A pair is an inclusive range, drawn from uniformly."""

    goals: tuple[int, int]
    hazards: tuple[int, int]  # on avoid maps
    distractors: tuple[int, int]
    exits: tuple[int, int]  # on escape maps
    follow_distractors: tuple[int, int]
    paving: int = 0  # safety cells on a follow map, its route included
    walk: tuple[int, int] = (0, 0)  # if set, a follow map is one self-avoiding walk of this many cells
    palette: tuple[int, int] = (0, 0)  # if set, a follow map's distractors are of this many kinds
    tries: bool = False  # whether a thing drawn onto a taken cell is lost


class World(ABC):
    name: str
    env_id: str
    actions: tuple[str, ...]
    objects: tuple[str, ...]
    splits: tuple[str, ...]
    turns: bool  # whether the agent has a heading, or moves by the compass
    beyond: int  # the tile seen past the wall
    vocabulary: tuple[str, ...] = ()  # if there is one, instructions are token ids and not tiles
    fps = 4  # steps a second, when people watch
    early_sizes: dict[int, float] = TRAINING_SIZES  # for the first 40% of training

    # Where in an instruction each of the four literals (two of safety, two of the goal) has its sign.
    # Its object follows the sign, and a connective precedes each second literal.
    signs: tuple[int, int, int, int]
    until: int

    @abstractmethod
    def pool(self, split: str, family: Family) -> tuple[str, ...]:
        """The objects from which tasks of `family` are made in `split`."""

    @abstractmethod
    def horizon(self, size: int) -> int: ...

    @abstractmethod
    def layout(self, size: int) -> Layout: ...

    @abstractmethod
    def symbol(self, name: str) -> int:
        """The instruction entry for one of `SYMBOLS`."""

    @abstractmethod
    def spell(self, name: str) -> tuple[int, ...]:
        """The instruction entries that name an object."""

    @abstractmethod
    def draw_tiles(self) -> Bytes: ...

    def icon(self, name: str) -> Bytes | None:
        """A picture that people recognise, if the world has one: [side, side, 4], with opacity, and in few colours."""
        return None

    @cached_property
    def atlas(self) -> Bytes:
        """The image of each tile index: [tiles, height, width, channels]."""
        atlas = self.draw_tiles()
        atlas.setflags(write=False)
        return atlas

    def terrain(self) -> Terrain:
        return Terrain(self.objects, range(3, MAX_SIZE + 1), walled=True, turns=self.turns)

    def tile(self, name: str) -> int:
        return FIRST_OBJECT + self.objects.index(name)

    def tiles_in(self, split: str) -> list[int]:
        """Every tile that an observation of `split` can hold."""
        shown = {name for family in Family for name in self.pool(split, family)}
        hidden = {self.tile(name) for name in self.objects if name not in shown}
        return [tile for tile in range(len(self.atlas)) if tile not in hidden]

    def pixels(self, tiles: Bytes) -> Bytes:
        """The picture of tile indices [..., rows, columns], as [..., height, width, channels]."""
        *batch, rows, columns = tiles.shape
        count, side, _, channels = self.atlas.shape
        if tiles.max() >= count:
            raise SattlError(f"{self.name} has no tile {tiles.max()}")
        strips = np.ascontiguousarray(tiles).reshape(-1, columns)
        picture = np.empty((*batch, rows * side, columns * side, channels), np.uint8)
        mosaic.lay(strips, self.atlas.reshape(count, side, -1), picture.reshape(len(strips), -1))
        return picture

    def __reduce__(self) -> tuple[object, ...]:
        return find_world, (self.name,)


WORLDS: dict[str, World] = {}  # the package fills it


def find_world(name: str) -> World:
    require_known("world", name, WORLDS)
    return WORLDS[name]
