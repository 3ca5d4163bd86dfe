"""Checks what a batch of environments is handed: options, masks and actions."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Tuple
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import iterate
from numpy.typing import ArrayLike, NDArray

from sattl.errors import SattlError, require_known, suggestion

Made = TypeVar("Made")


def require_started(made_by_reset: Made | None) -> Made:
    """Refuse to go on before the first reset. It takes something that is None or false until then, and returns it."""
    if not made_by_reset:
        raise SattlError("there is no episode yet. Call reset() first.")
    return made_by_reset


def batch_of_one(action: Any, space: Space) -> ArrayLike:
    """One environment's action, as `Batch.step` takes it."""
    shape = space.shape
    if shape is None:
        return np.fromiter([action], object)
    return [action] if shape else np.asarray(action).ravel()


def batch_of_many(actions: Any, batched: Space) -> ArrayLike:
    """A vector environment's actions, which are in the space `batched`, as `Batch.step` takes them.

    Gymnasium batches each part of a `Tuple` or a `Dict` apart, and a `Batch` takes a row for each environment.
    """
    if batched.shape is not None:
        return actions
    try:
        if not isinstance(batched, Tuple) or any(part.shape is None for part in batched):
            return np.fromiter(iterate(batched, actions), object)
        parts = [np.asarray(part) for part, _ in zip(actions, batched, strict=True)]
        return np.asarray(np.rec.fromarrays(parts, [("", part.dtype, part.shape[1:]) for part in parts]))
    except (TypeError, ValueError, KeyError):
        raise SattlError(f"expected actions in {batched}, with an array for each part; not {actions!r}") from None


def checked_options(options: object, *known: str) -> Mapping[str, Any]:
    """The options of a reset, of which only the `known` ones are allowed."""
    if not isinstance(options, Mapping | None):
        raise SattlError(f"options must be a dictionary, not {options!r}")
    for name in options or ():
        if name not in known:
            offer = suggestion(name, known) if known else "It takes none."
            raise SattlError(f"reset has no option {name!r} here. {offer} Give the tasks and sizes to gymnasium.make.")
    return options or {}


def checked_mask(which: object, count: int) -> NDArray[np.bool_]:
    """A reset's mask. None marks every environment."""
    if which is None:
        return np.ones(count, bool)
    if not isinstance(which, np.ndarray) or which.dtype != bool or which.shape != (count,):
        raise SattlError(f"reset_mask must be a Boolean array of shape ({count},), not {which!r}")
    return np.ascontiguousarray(which)


def checked_autoreset(mode: AutoresetMode | str) -> AutoresetMode:
    """One of Gymnasium's modes, which may be given by its value."""
    if not isinstance(mode, AutoresetMode):
        require_known("autoreset mode", mode, [known.value for known in AutoresetMode])
    return AutoresetMode(mode)


def checked_pairs(actions: Any, meaning: str) -> tuple[NDArray, NDArray]:
    """The first parts and the second parts of some actions that are pairs, be they records or objects."""
    try:
        names = getattr(getattr(actions, "dtype", None), "names", None)
        first, second = (actions[name] for name in names) if names else zip(*actions, strict=True)
        return np.asarray(first), np.asarray(second)
    except (TypeError, ValueError):
        raise SattlError(f"an action is a pair of {meaning}, and these are not: {actions!r}") from None


def checked_choices(actions: ArrayLike, names: Sequence[str], count: int) -> NDArray[np.int64]:
    """A discrete action for each of `count` environments. `names` are those of the actions."""
    given = np.asarray(actions)
    if given.shape != (count,):
        raise SattlError(f"expected one action per environment, {count} in all, not shape {given.shape}")
    worst = 0
    if given.dtype.kind in "iu":
        whole = np.ascontiguousarray(given, np.int64)
        worst = int(whole.view(np.uint64).argmax())  # as unsigned, a negative number is the largest
        if 0 <= whole.item(worst) < len(names):
            return whole
    legend = ", ".join(f"{number} ({name})" for number, name in enumerate(names))
    raise SattlError(f"an action is one of the integers {legend}, not {given[worst]}")


def checked_numbers(actions: ArrayLike, names: Sequence[str], count: int) -> NDArray[np.float64]:
    """A continuous action for each of `count` environments, clipped to [-1, 1]. `names` are those of its numbers."""
    given = np.ascontiguousarray(actions)
    if given.shape != (count, len(names)) or given.dtype.kind not in "iuf" or np.isnan(given).any():
        raise SattlError(
            f"expected the numbers ({', '.join(names)}) per environment, {count} in all, and no NaN; not {actions!r}"
        )
    return given.astype(np.float64).clip(-1, 1)
