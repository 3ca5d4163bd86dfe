"""Actions of any space, from values that a user's player or a file gave, and back to plain values."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from sattl_envs.players import blank_actions


def as_actions(space: spaces.Space, values: Any, count: int) -> NDArray:
    """`count` actions as `Batch.step` takes them, in the space's own types. Those of a `Box` are clipped to it.

    It raises `ValueError` for values that are no such actions.
    """
    if space.shape is not None:
        return _as_numbers(space, values, count)
    if not isinstance(values, Sequence | np.ndarray) or len(values) != count:
        raise ValueError
    actions = blank_actions(space, count)
    for index, value in enumerate(values):
        actions[index] = _as_action(space, value)
    return actions


def as_plain(action: Any) -> Any:
    """An action as JSON holds it: numbers, in lists and dictionaries."""
    if isinstance(action, Mapping):
        return {str(key): as_plain(part) for key, part in action.items()}
    if isinstance(action, tuple | list):
        return list(map(as_plain, action))
    return action.tolist() if isinstance(action, np.ndarray | np.generic) else action


def _as_action(space: spaces.Space, value: Any) -> Any:
    if space.shape is not None:
        numbers = _as_numbers(space, value, 1)
        return numbers[0] if isinstance(space, spaces.Discrete) else numbers.reshape(space.shape)
    if isinstance(space, spaces.Tuple) and isinstance(value, tuple | list):
        return tuple(_as_action(*pair) for pair in zip(space.spaces, value, strict=True))
    if isinstance(space, spaces.Dict) and isinstance(value, Mapping):
        parts = {str(key): part for key, part in value.items()}
        if parts.keys() == set(map(str, space.keys())):
            return {key: _as_action(part, parts[str(key)]) for key, part in space.items()}
    if not space.contains(value):
        raise ValueError
    return value


def _as_numbers(space: Any, values: Any, count: int) -> NDArray:
    given = np.asarray(values).reshape(count, *space.shape)
    if given.dtype.kind not in "biuf" or not np.isfinite(given).all():
        raise ValueError
    if isinstance(space, spaces.Box):
        return given.clip(space.low, space.high).astype(space.dtype)
    if isinstance(space, spaces.MultiBinary):
        least, choices = 0, 2
    else:
        least, choices = space.start, space.n if isinstance(space, spaces.Discrete) else space.nvec
    if not ((given >= least) & (given <= least + (choices - 1)) & (given % 1 == 0)).all():
        raise ValueError
    return given.astype(space.dtype)
