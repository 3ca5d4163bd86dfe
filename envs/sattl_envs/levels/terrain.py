"""What a world allows in a level."""

from collections.abc import Mapping
from typing import NamedTuple


class Terrain(NamedTuple):
    objects: tuple[str, ...] = ()  # of a grid
    sides: range = range(0)  # how many rows and columns it can have
    walled: bool = False  # it has a wall all round, and may have more; otherwise it has none
    turns: bool = False
    places: Mapping[str, tuple[int, tuple[str, ...]]] = {}  # in a continuous world: how many of each, and its numbers
    edge: float = 0.0  # which no x or y may pass
