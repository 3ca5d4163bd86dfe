"""What it takes to live between other libraries' wrappers."""

import time
import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv, VectorEnv, VectorWrapper
from gymnasium.wrappers.vector import NormalizeObservation
from numpy.typing import NDArray

from sattl.episodes.seeds import Mask
from sattl.errors import SattlError, SattlWarning


def _let_text_through_conversions() -> None:
    """`NumpyToTorch` and its kin would garble a string in an `info`, and fail on an array of them."""
    from gymnasium.wrappers.array_conversion import array_conversion

    convert = array_conversion.dispatch(np.ndarray)
    array_conversion.register(str, lambda text, *_, **__: text)
    array_conversion.register(
        np.ndarray, lambda array, *rest, **more: array if array.dtype == object else convert(array, *rest, **more)
    )


with suppress(ImportError, gymnasium.error.DependencyNotInstalled):  # then nobody can use those wrappers
    _let_text_through_conversions()


class EpisodeRecords:
    """Rewrites `info["episode"]` for a recorder below, which sees neither the task's rewards nor its endings."""

    def __init__(self, count: int) -> None:
        self._returns = np.zeros(count)
        self._lengths = np.zeros(count, int)
        self._began = np.zeros(count)

    def begin(self, which: Mask | int) -> None:
        """Start the records of some episodes, or of one."""
        self._returns[which] = self._lengths[which] = 0
        self._began[which] = time.perf_counter()

    def add(self, rewards: NDArray | float, playing: Mask | bool = True) -> None:
        """Count one step of the episodes that are `playing`."""
        self._returns += rewards
        self._lengths += playing

    def of(self, ended: Mask) -> dict[str, NDArray]:
        """The return, the length and the seconds of the `ended` episodes, under Gymnasium's keys."""
        seconds = np.round(time.perf_counter() - self._began, 6)
        return {"r": self._returns * ended, "l": self._lengths * ended, "t": seconds * ended}


def records_for(env: gymnasium.Env | VectorEnv) -> EpisodeRecords | None:
    """Records for a wrapper round `env`, if a recorder of episodes lies below it.

    Gymnasium's recorders and Stable-Baselines3's `Monitor` are all known by their `episode_returns`.
    """
    layers = list(_layers(env))
    if any(vars(layer).get("results_writer") for layer in layers):
        warnings.warn(
            "a Monitor below the task writes the base environment's returns to its file, and not the task's. "
            "Put it above: make_vec_env(lambda: sattl.TaskWrapper(gym.make(...), ...), monitor_dir=...).",
            SattlWarning,
            stacklevel=4,
        )
    recorded = any("episode_returns" in vars(layer) for layer in layers[:-1])
    if isinstance(layers[-1], SyncVectorEnv | AsyncVectorEnv):
        recorded |= any(layers[-1].call("has_wrapper_attr", "episode_returns"))
    return EpisodeRecords(env.num_envs if isinstance(env, VectorEnv) else 1) if recorded else None


def require_partial_resets(env: VectorEnv) -> None:
    """Refuse a vector environment that is known to mishandle `reset_mask`."""
    if any(isinstance(layer, NormalizeObservation) for layer in _layers(env)):
        raise SattlError(
            "a vector NormalizeObservation cannot reset one environment when its task ends. Normalise each one below "
            "the vector instead: gym.make_vec(..., wrappers=[gym.wrappers.NormalizeObservation])."
        )


def _layers(env: Any) -> Iterator[Any]:
    """Each wrapper from the outside in, and last the environment itself."""
    while isinstance(env, gymnasium.Wrapper | VectorWrapper):
        yield env
        env = env.env
    yield env
