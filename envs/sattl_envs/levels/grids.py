"""Levels into a grid world's simulator, and out of it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from sattl.errors import SattlError
from sattl_envs.engine.board import FIRST_OBJECT, FLOOR, WALL
from sattl_envs.engine.simulator import Simulator
from sattl_envs.engine.snapshot import Snapshot
from sattl_envs.levels import level
from sattl_envs.levels.level import Level, Pose
from sattl_envs.tasks.sampling import over_slots, slotted_shape
from sattl_envs.tasks.shape import Shape
from sattl_envs.worlds.world import Bytes, World


def level_at(snapshot: Snapshot) -> Level:
    """The level that begins where the agent now is."""
    start = Pose(*snapshot.position, snapshot.heading if snapshot.world.turns else None)
    return replace(level_of(snapshot.world, snapshot.grid, start), formula=snapshot.formula)


def level_of(world: World, grid: Bytes, start: Pose) -> Level:
    names = _names(world)
    return Level(
        world=world.name, cells=tuple(tuple(map(names.__getitem__, row)) for row in grid.tolist()), start=start
    )


def load_levels(simulator: Simulator, envs: NDArray[np.intp], levels: Sequence[Level]) -> None:
    """Begin an episode on each level, under its formula."""
    groups: dict[tuple, list[int]] = {}
    for index, one in enumerate(levels):
        groups.setdefault((one.formula, one.size), []).append(index)
    tiles = {name: tile for tile, name in _names(simulator.world).items()}
    for (formula, size), members in groups.items():
        grids = np.full((len(members), size, size), simulator.world.beyond, np.uint8)
        for grid, one in zip(grids, map(levels.__getitem__, members), strict=True):
            grid[: len(one.cells), : len(one.cells[0])] = [[tiles[name] for name in row] for row in one.cells]
        poses = np.array([[number or 0 for number in levels[index].start or ()] for index in members])
        simulator.load(envs[members], *bind(simulator, formula), grids, poses)


def bind(simulator: Simulator, formula: object) -> tuple[int, list[int]]:
    """The number of the formula's shape, which is added if need be, and the tile in each of its slots."""
    if formula is None:
        raise SattlError("the level has no formula. Add a line 'formula: ...', or make the environment with one.")
    slotted, tiles = over_slots(simulator.world, formula)  # type: ignore[arg-type]
    return simulator.number_of(slotted, lambda: _unsampled(simulator.world, slotted)), tiles


def _unsampled(world: World, slotted: object) -> Shape:
    return replace(slotted_shape(world, world.splits[0], slotted), weight=0.0)  # type: ignore[arg-type]


@cache
def _names(world: World) -> dict[int, str]:
    return {FLOOR: level.FLOOR, WALL: level.WALL} | dict(enumerate(world.objects, FIRST_OBJECT))
