"""Packs a world and its shapes into the records of board.pxd. Cython checks that the types match."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sattl_envs.tasks.shape import Shape
from sattl_envs.worlds.world import INSTRUCTION_LENGTH, Bytes, World

PADDING = 3
_TILES, _LETTERS = 128, 64


def _record(*fields: tuple) -> np.dtype:
    return np.dtype(list(fields), align=True)


def _fields(kind: str | np.dtype, names: str) -> list[tuple]:
    return [(name, kind) for name in names.split()]


_SPAN = _record(*_fields("i4", "least most"))
_SIZE = _record(
    ("threshold", "f8"),
    *_fields("i4", "side horizon"),
    *_fields(_SPAN, "goals hazards distractors exits follow_distractors"),
    ("paving", "i4"),
    *_fields(_SPAN, "walk palette"),
    ("tries", "i4"),
)
_POOL = _record(("count", "u1"), ("tiles", "u1", _TILES))
_SHAPE = _record(
    ("threshold", "f8"),
    *_fields("u8", "goals hazards paving"),
    *_fields("i4", "family lenient slots first_state states distractors"),
    ("pools", "i4", _LETTERS),
)
_STATE = _record(
    *_fields("u8", "crossed reached"),
    ("successor", "i2", 2 * _LETTERS),
    ("outcome", "u1", 2 * _LETTERS),
    ("template", "i2", INSTRUCTION_LENGTH),
)
EPISODE = _record(
    ("random", "u8"),
    *_fields("i4", "shape state side horizon cell heading steps violations completed ended"),
    ("instruction", "u1", INSTRUCTION_LENGTH),
    ("tile_of", "u1", _LETTERS),
    ("letter_of", "u1", _TILES),
)


class Tables(NamedTuple):
    sizes: NDArray[np.void]
    shapes: NDArray[np.void]
    states: NDArray[np.void]
    pools: NDArray[np.void]
    words: Bytes


def thresholds(weights: Iterable[float]) -> NDArray[np.float64]:
    """Cumulative shares. The last is exactly 1, so a uniform draw always lands."""
    totals = np.cumsum(list(weights), dtype=np.float64)
    return totals / totals[-1]


def pack(world: World, shapes: Sequence[Shape], sizes: Mapping[int, float]) -> Tables:
    size_rows = [
        (threshold, side, world.horizon(side), *world.layout(side))
        for side, threshold in zip(sizes, thresholds(sizes.values()), strict=True)
    ]
    pools: dict[tuple[str, ...], int] = {}
    shape_rows = []
    state_rows: list[NDArray[np.void]] = []
    for shape, threshold in zip(shapes, thresholds(shape.weight for shape in shapes), strict=True):
        distractors, *slots = (pools.setdefault(pool, len(pools)) for pool in (shape.distractors, *shape.pools))
        states = _pack_states(world, shape)
        counts = (shape.family, shape.lenient, len(slots), sum(map(len, state_rows)), len(states), distractors)
        shape_rows.append((threshold, *shape.roles, *counts, _padded(slots, _LETTERS)))
        state_rows.append(states)
    pool_rows = [(len(pool), _padded(map(world.tile, pool), _TILES)) for pool in pools]
    words = np.zeros((_TILES, 2), np.uint8)
    for name in world.objects:
        words[world.tile(name)] = world.spell(name)
    return Tables(
        np.array(size_rows, _SIZE),
        np.array(shape_rows, _SHAPE),
        np.concatenate(state_rows, dtype=_STATE),
        np.array(pool_rows, _POOL),
        words,
    )


def _pack_states(world: World, shape: Shape) -> NDArray[np.void]:
    states = np.zeros(len(shape.passages), _STATE)
    states["crossed"], states["reached"] = np.array(shape.passages, np.uint64).T
    unused = [(0, 0), (0, 0), (0, _LETTERS - 1 - len(shape.slots))]
    states["successor"] = np.pad(shape.successors, unused).reshape(len(states), -1)
    states["outcome"] = np.pad(shape.outcomes, unused).reshape(len(states), -1)
    for state, instruction in enumerate(shape.instructions):
        if instruction is not None:
            states["template"][state] = instruction.template(world, shape.slots)
    return states


def _padded(values: Iterable[int], length: int) -> list[int]:
    return [*values, *[0] * length][:length]
