"""What a grid world must say about itself. The engine does the rest."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from numbers import Real
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sattl.errors import SattlError, require_whole
from sattl_envs.levels import level
from sattl_envs.levels.level import Level, Pose
from sattl_envs.worlds.grid import mosaic
from sattl_envs.worlds.grid.engine.board import FIRST_OBJECT, FLOOR, MAX_SIZE, WALL, Family

SYMBOLS = ("+", "-", "|", "&", "U", "true", "end")  # of an instruction
TRAINING_SIZES = {7: 0.5, 8: 0.1, 9: 0.1, 10: 0.3}

Bytes = NDArray[np.uint8]
Sizes = int | Mapping[int, float] | None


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
    crowded: bool = False  # whether the agent and the objects share a corner, with no route reserved


class Grid(ABC):
    """The objects, maps and tile images of a grid world. `GridWorld` makes a `World` of them."""

    name: str
    env_id: str
    actions: tuple[str, ...]
    objects: tuple[str, ...]
    splits: tuple[str, ...]
    maps: tuple[str, ...] = ("default",)  # the kinds of map that it has for atomic tasks
    turns: bool  # whether the agent has a heading, or moves by the compass
    beyond: int  # the tile seen past the wall
    vocabulary: tuple[str, ...] = ()  # if there is one, instructions are token ids and not tiles
    early_sizes: dict[int, float] = TRAINING_SIZES  # for the first 40% of training

    # Where in an instruction each of the four literals (two of safety, two of the goal) has its sign.
    # Its object follows the sign, and a connective precedes each second literal.
    signs: tuple[int, int, int, int]
    until: int

    @abstractmethod
    def pool(self, split: str, family: Family) -> tuple[str, ...]:
        """The objects from which tasks of `family` are made in `split`."""

    @abstractmethod
    def horizon(self, size: int) -> int:
        """The steps after which an episode on a map of this size is truncated."""

    @abstractmethod
    def layout(self, size: int, maps: str) -> Layout:
        """How full the maps of this size are, for one of the kinds in `maps`."""

    @abstractmethod
    def symbol(self, name: str) -> int:
        """The instruction entry for one of `SYMBOLS`."""

    @abstractmethod
    def spell(self, name: str) -> tuple[int, ...]:
        """The instruction entries that name an object."""

    @abstractmethod
    def draw_tiles(self) -> Bytes:
        """The images for `atlas`."""

    def icon(self, name: str) -> Bytes | None:
        """A picture that people recognise, if the world has one: [side, side, 4], with opacity, and in few colours."""
        return None

    @cached_property
    def atlas(self) -> Bytes:
        """The image of each tile index: [tiles, height, width, channels]."""
        atlas = self.draw_tiles()
        atlas.setflags(write=False)
        return atlas

    def tile(self, name: str) -> int:
        """An object's tile index."""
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

    @cached_property
    def tile_names(self) -> tuple[str, ...]:
        """By tile index: the symbols of floor and wall in a level, and the names of the objects."""
        names = {FLOOR: level.FLOOR, WALL: level.WALL} | dict(enumerate(self.objects, FIRST_OBJECT))
        return tuple(names.get(tile, "") for tile in range(FIRST_OBJECT + len(self.objects)))

    def level_of(self, tiles: Bytes, start: Pose) -> Level:
        """The level with this map [row, column], and no formula."""
        cells = tuple(tuple(map(self.tile_names.__getitem__, row)) for row in tiles.tolist())
        return Level(world=self.name, cells=cells, start=start)

    def tiles_of(self, given: Level) -> Bytes:
        """A level's map, padded to a square."""
        indices = {name: tile for tile, name in enumerate(self.tile_names)}
        tiles = np.full((given.size, given.size), self.beyond, np.uint8)
        tiles[: len(given.cells), : len(given.cells[0])] = [[indices[name] for name in row] for row in given.cells]
        return tiles


def size_weights(size: Sizes) -> dict[int, float]:
    """The weight of each size of map, from the option `size`."""
    if not isinstance(size, Mapping):
        return dict(TRAINING_SIZES) if size is None else {require_whole("size", size, 5, MAX_SIZE): 1.0}
    require_weights("sizes", size)
    return {require_whole("size", one, 5, MAX_SIZE): float(weight) for one, weight in size.items()}


def require_weights(of: str, weights: Mapping) -> None:
    """Refuse a user's weights if nothing can be drawn by them."""
    values = weights.values()
    if not all(isinstance(value, Real) and 0 <= float(value) < math.inf for value in values) or not any(values):
        raise SattlError(f"the weights of {of} must be finite, at least 0 and not all 0, unlike {weights!r}")
