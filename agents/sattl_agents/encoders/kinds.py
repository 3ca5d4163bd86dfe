"""Tells what each key of an observation is, from its space and from some of its values."""

import math
from typing import Any, Literal, get_args

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from sattl.errors import SattlError, require_known

Kind = Literal["numbers", "bits", "codes", "grid", "picture"]

_LEAST_PICTURE_SIDE = 16
_MOST_CHANNELS = 64  # of a picture, with all its frames
_FEW = 32  # the most values that a channel of codes shows
_DARK = 128  # the few shades of a drawing span more than this, and codes less
_LOOSE = 8  # bounds this many times as wide as the values are no scale for a picture


def kind_of(space: Any, seen: NDArray | None = None) -> Kind:
    """How a key is best read.

    Whole numbers with few values are codes, whatever bounds their space declares. So the values count for more than
    the space.

    Args:
        seen: [step, ...]: its values on a short walk. Without them, a `Box` is taken at its word.
    """
    if isinstance(space, spaces.MultiBinary):
        return "picture" if len(space.shape) > 1 and _has_picture_shape(space.shape) else "bits"
    if not isinstance(space, spaces.Box):
        return "grid" if len(space.shape) > 1 else "codes"
    is_large = _has_picture_shape(space.shape)
    if seen is None or not is_in_doubt(space):
        return "picture" if is_large else "numbers"
    span = float(seen.max()) - float(seen.min())
    are_whole = space.dtype.kind != "f" or (span > 1 and (seen == seen.round()).all())
    if are_whole and not (is_large and span >= _DARK) and _count_values(seen) <= _FEW:
        return "grid" if len(space.shape) > 1 else "codes"
    if not is_large:
        return "numbers"
    return "picture" if float(space.high.max()) - float(space.low.min()) <= _LOOSE * span else "grid"


def is_in_doubt(space: Any) -> bool:
    """Whether `kind_of` needs to see some values. A vector of floats is numbers, whatever they are."""
    return isinstance(space, spaces.Box) and (space.dtype.kind != "f" or len(space.shape) > 1)


def require_readable(key: str, space: Any, kind: str) -> None:
    """Refuse a kind that a key of this space cannot be read as."""
    require_known("kind of observation", kind, get_args(Kind))
    if kind in ("grid", "picture") and len(space.shape) < 2:
        raise SattlError(f"the observation {key!r} has no rows and columns, so it is no {kind}. Use codes, or numbers.")


def picture_axis(shape: tuple[int, ...]) -> int:
    """The axis of a picture's rows, which its columns follow: the largest such pair. The others are channels."""
    return max(range(len(shape) - 1), key=lambda axis: (shape[axis] * shape[axis + 1], axis))


def grid_axis(shape: tuple[int, ...]) -> int:
    """The same for a grid, which may have more channels than rows: the pair that holds the largest square."""
    sides = [sorted(shape[axis : axis + 2]) for axis in range(len(shape) - 1)]
    return max(range(len(sides)), key=lambda axis: (sides[axis][0], -sides[axis][1]))


def _has_picture_shape(shape: tuple[int, ...]) -> bool:
    if len(shape) < 2:
        return False
    axis = picture_axis(shape)
    height, width = shape[axis : axis + 2]
    return min(height, width) >= _LEAST_PICTURE_SIDE and math.prod(shape) <= _MOST_CHANNELS * height * width


def _count_values(seen: NDArray) -> int:
    """The most values that any channel shows. In a vector, each number is a channel."""
    shape = seen.shape[1:]
    if len(shape) > 1:
        axis = 1 + grid_axis(shape)
        seen = np.moveaxis(seen, (axis, axis + 1), (1, 2)).reshape(len(seen) * math.prod(seen.shape[axis:][:2]), -1)
    ordered = np.sort(seen.reshape(len(seen), -1), 0, kind="stable")
    return 1 + int((ordered[1:] != ordered[:-1]).sum(0).max())
