"""What it takes to live between other libraries' wrappers."""

import time
import warnings
from contextlib import suppress
from typing import Any, NoReturn

import gymnasium
import numpy as np
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv, VectorEnv
from gymnasium.wrappers.vector import NormalizeObservation
from numpy.typing import NDArray

from sattl.episodes.layers import layers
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

    def add_one(self, reward: float, ended: bool, info: dict[str, Any]) -> None:
        """Count one step of a lone episode. If it has `ended`, put its record in the step's `info`."""
        self.add(reward)
        if ended:
            record = {key: value.item() for key, value in self.of(np.ones(1, bool)).items()}
            info["episode"] = info.get("episode", {}) | record

    def of(self, ended: Mask) -> dict[str, NDArray]:
        """The return, the length and the seconds of the `ended` episodes, under Gymnasium's keys."""
        seconds = np.round(time.perf_counter() - self._began, 6)
        return {"r": self._returns * ended, "l": self._lengths * ended, "t": seconds * ended}


def records_for(env: gymnasium.Env | VectorEnv) -> EpisodeRecords | None:
    """Records for a wrapper round `env`, if a recorder of episodes lies below it.

    Gymnasium's recorders and Stable-Baselines3's `Monitor` are all known by their `episode_returns`.
    """
    if any(vars(layer).get("results_writer") for layer in layers(env)):
        warnings.warn(
            "a Monitor below the task writes the base environment's returns to its file, and not the task's. "
            "Put it above: make_vec_env(lambda: sattl.TaskWrapper(gym.make(...), ...), monitor_dir=...).",
            SattlWarning,
            stacklevel=4,
        )
    count = env.num_envs if isinstance(env, VectorEnv) else 1
    return EpisodeRecords(count) if _has_below(env, "episode_returns") else None


def require_partial_resets(env: VectorEnv) -> None:
    """Refuse a vector environment that is known to mishandle `reset_mask`."""
    if any(isinstance(layer, NormalizeObservation) for layer in layers(env)):
        raise SattlError(
            "a vector NormalizeObservation cannot reset one environment when its task ends. Normalise each one below "
            "the vector instead: gym.make_vec(..., wrappers=[gym.wrappers.NormalizeObservation])."
        )


def require_whole_resets(env: gymnasium.Env | VectorEnv) -> None:
    """Refuse an environment whose reset goes on with the game, as that of Stable-Baselines3's `EpisodicLifeEnv` does.

    A task can end an episode in mid-life, and the next would then begin where that one stopped.
    """
    if _has_below(env, "was_real_done"):
        raise SattlError(
            "EpisodicLifeEnv does not restart the game when a task has ended its episode. Put it above the task, as in "
            "EpisodicLifeEnv(TaskWrapper(...)), or leave it out: AtariWrapper takes terminal_on_life_loss=False."
        )


def five_values(step: tuple[Any, ...]) -> tuple[Any, ...]:
    """What an environment's `step` gave, as Gymnasium has it. Safety-Gymnasium's sixth value goes to `info["cost"]`."""
    if len(step) == 5:
        return step
    if len(step) != 6:
        raise SattlError(
            f"the environment's step gave {len(step)} values, and not observation, reward, terminated, truncated and "
            "info. An environment of the old Gym needs shimmy.GymV21CompatibilityV0 round it."
        )
    observation, reward, cost, terminated, truncated, info = step
    return observation, reward, terminated, truncated, info | {"cost": cost}


def refuse_hindsight(*_: Any, **__: Any) -> NoReturn:
    """Stands for a goal environment's `compute_reward`, which knows nothing of the task."""
    raise SattlError(
        "compute_reward pays for the base environment's goals, and not for the task. So hindsight replay of those "
        "goals would learn from rewards that were never paid. Use an ordinary replay buffer."
    )


def _has_below(env: gymnasium.Env | VectorEnv, attribute: str) -> bool:
    """Whether a wrapper has this attribute, be it round `env` or round one of the environments in a vector."""
    *wrappers, base = layers(env)
    if isinstance(base, SyncVectorEnv | AsyncVectorEnv) and any(base.call("has_wrapper_attr", attribute)):
        return True
    return any(attribute in vars(wrapper) for wrapper in wrappers)
