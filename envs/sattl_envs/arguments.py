"""Checks what a batch of environments is handed: seeds, masks, limits and actions."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import ArrayLike, NDArray

from sattl.errors import SattlError, require_known, require_whole, suggestion

NO_CUT = 2**31 - 1

Seed = int | np.random.SeedSequence | Sequence[int | None] | NDArray[np.uint64] | None


def seed_streams(streams: NDArray[np.uint64], seed: Seed, which: NDArray[np.bool_]) -> None:
    """A list gives each environment the stream that a lone one gets from that seed. An array is the streams."""
    if isinstance(seed, np.ndarray) and seed.dtype == np.uint64 and seed.shape == streams.shape:
        streams[which] = seed[which]
    elif isinstance(seed, Sequence):
        if len(seed) != len(streams):
            raise SattlError(f"there are {len(streams)} environments, but {len(seed)} seeds")
        for env in np.flatnonzero(which).tolist():
            if seed[env] is not None:
                streams[env] = _sequence(seed[env]).generate_state(1, np.uint64)[0]
    elif seed is not None:
        streams[which] = _sequence(seed).generate_state(len(streams), np.uint64)[which]


def checked_options(options: Any, *known: str) -> Mapping[str, Any]:
    """Those of `reset`."""
    if not isinstance(options, Mapping | None):
        raise SattlError(f"options must be a dictionary, not {options!r}")
    for name in options or ():
        if name not in known:
            offer = suggestion(name, known) if known else "It takes none."
            raise SattlError(f"reset has no option {name!r} here. {offer} Give the tasks and sizes to gymnasium.make.")
    return options or {}


def checked_mask(which: Any, count: int) -> NDArray[np.bool_]:
    """None marks every environment."""
    if which is None:
        return np.ones(count, bool)
    if not isinstance(which, np.ndarray) or which.dtype != bool or which.shape != (count,):
        raise SattlError(f"reset_mask must be a Boolean array of shape ({count},), not {which!r}")
    return np.ascontiguousarray(which)


def checked_autoreset(mode: AutoresetMode | str) -> AutoresetMode:
    if not isinstance(mode, AutoresetMode):
        require_known("autoreset mode", mode, [known.value for known in AutoresetMode])
    return AutoresetMode(mode)


def checked_cut(max_episode_steps: int | None) -> int:
    return NO_CUT if max_episode_steps is None else require_whole("max_episode_steps", max_episode_steps, 1, NO_CUT)


def checked_choices(actions: ArrayLike, names: Sequence[str], count: int) -> NDArray[np.int64]:
    given = np.asarray(actions)
    if given.shape != (count,):
        raise SattlError(f"expected one action per environment, {count} in all, not shape {given.shape}")
    whole = np.ascontiguousarray(given, np.int64) if given.dtype.kind in "iu" else None
    if whole is None or whole.view(np.uint64).max() >= len(names):
        wrong = given[0] if whole is None else given[whole.view(np.uint64).argmax()]
        legend = ", ".join(f"{number} ({name})" for number, name in enumerate(names))
        raise SattlError(f"an action is one of the integers {legend}, not {wrong}")
    return whole


def checked_numbers(actions: ArrayLike, names: Sequence[str], count: int) -> NDArray[np.float64]:
    """Clipped to [-1, 1]."""
    given = np.asarray(actions)
    if given.shape != (count, len(names)) or given.dtype.kind not in "iuf" or np.isnan(given).any():
        raise SattlError(
            f"expected the numbers ({', '.join(names)}) per environment, {count} in all, and no NaN; not {actions!r}"
        )
    return np.ascontiguousarray(given.clip(-1, 1), np.float64)


def _sequence(seed: Any) -> np.random.SeedSequence:
    return seed if isinstance(seed, np.random.SeedSequence) else np.random.SeedSequence(require_whole("seed", seed, 0))
