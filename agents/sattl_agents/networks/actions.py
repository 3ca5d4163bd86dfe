"""Any ordinary space of actions as one row of numbers, which is what a policy gives."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from sattl.errors import SattlError

_MOST_OPTIONS = 1 << 16  # the choices, times the options of the widest
_FEW = 32  # a `Box` of whole numbers with no more values than this is a choice
_LOOSE = 1e6  # bounds this far apart, beside the value nearest to 0, only stand for "no bound"
_EXACT = 2.0**53  # the whole numbers that a float holds

Ranges = Sequence[tuple[float, float]]


class ActionLayout:
    """A row has the action's *choices*, each numbered from 0, and then its *amounts*, in units of their ranges.

    A choice is one of a few options, as in `Discrete`, `MultiDiscrete` and `MultiBinary`. An amount is a number of a
    `Box`. Its range is where a policy begins to look, and runs from -1 to 1 in a row. That is between its bounds or, if
    they are missing or only nominal, the two units nearest to 0 that they allow.

    Args:
        ranges: in place of those, one for all the amounts, or one for each.

    Attributes:
        options: per choice, how many it has.
        amounts: how many there are.
        is_bounded: per amount, whether it has bounds that its range could span.
        columns, scales, offsets: for each number of an action in the space's own order, the column of a row that gives
            it, what that is multiplied by, and what is then added.
        is_whole, low, high: likewise, whether it is then rounded, and the bounds to which it is clipped.
    """

    def __init__(self, space: spaces.Space, ranges: Ranges | None = None) -> None:
        self.space = space
        leaves = list(_leaves(space))
        if not sum(math.prod(leaf.shape) for leaf in leaves):
            raise SattlError(f"the space of actions {space} has nothing to choose. Give the environment an action.")
        bounds = np.hstack([_bounds(leaf) for leaf in leaves])
        self.low, self.high = bounds[:2]
        self.is_whole, is_choice = bounds[2:] > 0
        self.options = (self.high - self.low + 1)[is_choice].astype(np.int64)
        if len(self.options) * self.options.max(initial=0) > _MOST_OPTIONS:
            raise SattlError(
                f"the actions {space} have too many options to give each a chance. Split them into a MultiDiscrete of "
                "small choices or, if they are amounts, make them a Box: gymnasium.wrappers.TransformAction does both."
            )
        low = self.low[~is_choice]
        high = self.high[~is_choice]
        with np.errstate(over="ignore"):
            self.is_bounded = high - low < _LOOSE * np.maximum(abs(np.clip(0, low, high)), 1)
        middle = np.clip(0, low + 1, high - 1)
        start = np.where(self.is_bounded, low, middle - 1)
        end = np.where(self.is_bounded, high, middle + 1)
        if ranges is not None:
            if len(ranges) not in (1, len(low)) or not len(low):
                raise SattlError(f"action_range has {len(ranges)} ranges, but {space} has {len(low)} amounts")
            start, end = np.broadcast_to(np.transpose(ranges), (2, len(low)))
        self.amounts = len(start)
        self.columns = np.argsort(~is_choice, stable=True).argsort()
        self.offsets = np.append(self.low[is_choice], (start + end) / 2)[self.columns]
        self.scales = np.append(np.ones(len(self.options)), (end - start) / 2)[self.columns]

    def to_env(self, rows: NDArray) -> NDArray:
        """A batch of rows as members of the space. Those of a `Tuple` or a `Dict` are an array of objects."""
        numbers = self.offsets + self.scales * rows[:, self.columns]
        numbers = np.where(self.is_whole, numbers.round(), numbers).clip(self.low, self.high)
        return _assemble(self.space, numbers)[0]


def _leaves(space: spaces.Space) -> Iterator[Any]:
    if isinstance(space, spaces.Tuple | spaces.Dict):
        for part in space.values() if isinstance(space, spaces.Dict) else space:
            yield from _leaves(part)
    elif isinstance(space, spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary | spaces.Box):
        yield space
    else:
        raise SattlError(
            f"actions must be Discrete, MultiDiscrete, MultiBinary or Box, or a Tuple or Dict of those, not {space}. "
            "Wrap the environment in gymnasium.wrappers.TransformAction."
        )


def _bounds(leaf: Any) -> NDArray[np.float64]:
    """Four rows, with a column for each of its numbers: the least, the greatest, if it is whole, if it is a choice."""
    if isinstance(leaf, spaces.Box):
        is_whole = leaf.dtype.kind != "f"
        limit = _EXACT if is_whole else np.inf
        low, high = np.clip([leaf.low.astype(float), leaf.high.astype(float)], -limit, limit)
        columns = (low, high, is_whole, is_whole and high - low < _FEW)
    elif isinstance(leaf, spaces.MultiBinary):
        columns = (0, 1, True, True)
    else:
        options = leaf.n if isinstance(leaf, spaces.Discrete) else leaf.nvec
        columns = (leaf.start, leaf.start + (options - 1.0), True, True)
    return np.stack([np.broadcast_to(column, leaf.shape).ravel() for column in columns], dtype=float)


def _assemble(space: Any, numbers: NDArray[np.float64]) -> tuple[NDArray, NDArray[np.float64]]:
    """The actions that the first columns of `numbers` give, and the columns that are left."""
    if not isinstance(space, spaces.Tuple | spaces.Dict):
        own, rest = np.split(numbers, [math.prod(space.shape)], 1)
        return own.reshape(len(numbers), *space.shape).astype(space.dtype), rest
    parts = []
    for part in space.values() if isinstance(space, spaces.Dict) else space:
        actions, numbers = _assemble(part, numbers)
        parts.append(actions)
    wholes: Any = zip(*parts, strict=True)
    if isinstance(space, spaces.Dict):
        wholes = (dict(zip(space.keys(), whole, strict=True)) for whole in wholes)
    return np.fromiter(wholes, object, len(numbers)), numbers
