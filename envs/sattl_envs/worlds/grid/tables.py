"""Packs a world and its shapes into the arrays that the engine reads, whose records are in engine/board.pxd."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sattl_envs.worlds.grid.engine.board import LAYOUT, MAX_LETTERS, MAX_TILES, NAME_WORDS, POOL, SHAPE, STATE, Walls
from sattl_envs.worlds.grid.grid import Bytes, Grid
from sattl_envs.worlds.grid.tasks.shape import Shape


class Tables(NamedTuple):
    """All that the engine reads and never writes: arrays of the records of those names, and each tile's words."""

    layouts: NDArray[np.void]
    shapes: NDArray[np.void]
    states: NDArray[np.void]
    pools: NDArray[np.void]
    words: Bytes


def thresholds(weights: Iterable[float]) -> NDArray[np.float64]:
    """Cumulative shares. The last is exactly 1, so a uniform draw always lands."""
    totals = np.cumsum(list(weights), dtype=np.float64)
    return totals / totals[-1]


def pack(world: Grid, shapes: Sequence[Shape], sizes: Mapping[int, float], maps: str, walls: Sequence[Walls]) -> Tables:
    """The tables for a batch that draws from these shapes, and from these sizes of `maps` by their weights."""
    layouts = [
        (threshold, size, world.horizon(size), sum(1 << kind for kind in walls), *world.layout(size, maps))
        for size, threshold in zip(sizes, thresholds(sizes.values()), strict=True)
    ]
    pools: dict[tuple[str, ...], int] = {}
    shape_rows = []
    state_rows: list[NDArray[np.void]] = []
    for shape, threshold in zip(shapes, thresholds(shape.weight for shape in shapes), strict=True):
        distractors, *slots = (pools.setdefault(pool, len(pools)) for pool in (shape.distractors, *shape.pools))
        states = _pack_states(world, shape)
        kind = (shape.family, shape.lenient, shape.table.is_infinite)
        counts = (len(slots), sum(map(len, state_rows)), len(states), distractors)
        shape_rows.append((threshold, *shape.roles, *kind, *counts, _padded(slots, MAX_LETTERS)))
        state_rows.append(states)
    pool_rows = [(len(pool), _padded(map(world.tile, pool), MAX_TILES)) for pool in pools]
    words = np.zeros((MAX_TILES, NAME_WORDS), np.uint8)
    for name in world.objects:
        words[world.tile(name)] = world.spell(name)
    return Tables(
        np.array(layouts, LAYOUT),
        np.array(shape_rows, SHAPE),
        np.concatenate(state_rows, dtype=STATE),
        np.array(pool_rows, POOL),
        words,
    )


def _pack_states(world: Grid, shape: Shape) -> NDArray[np.void]:
    states = np.zeros(len(shape.passages), STATE)
    states["crossed"], states["reached"] = np.array(shape.passages, np.uint64).T
    states["node"] = shape.guide.moves.node_of
    states["jumped"] = shape.jumped
    unused = [(0, 0), (0, 0), (0, MAX_LETTERS - 1 - len(shape.slots))]
    states["successor"] = np.pad(shape.successors, unused).reshape(len(states), -1)
    states["outcome"] = np.pad(shape.outcomes, unused).reshape(len(states), -1)
    for state, instruction in enumerate(shape.instructions):
        if instruction is not None:
            states["template"][state] = instruction.template(world, shape.slots)
    return states


def _padded(values: Iterable[int], length: int) -> list[int]:
    return [*values, *[0] * length][:length]
