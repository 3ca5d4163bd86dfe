"""A Gymnasium vector environment as Stable-Baselines3 wants it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from numpy.typing import NDArray

from sattl.errors import SattlError
from sattl.wrappers.infos import row_of


def to_sb3(envs: VectorEnv) -> Any:
    """A `VecEnv` that records episodes, for one of our vector worlds or a `VectorTaskWrapper`.

    Args:
        envs: in any autoreset mode. An `info` is filled in only where an episode ends.
    """
    try:
        from stable_baselines3.common.vec_env import VecEnv, VecMonitor
    except ModuleNotFoundError:
        raise SattlError("this needs Stable-Baselines3. Run: pip install stable-baselines3") from None
    if not isinstance(envs, VectorEnv):
        raise SattlError("to_sb3 takes a vector environment, as gymnasium.make_vec makes")
    return VecMonitor(type("VectorAdapter", (_Adapter, VecEnv), {})(envs))


class _Adapter:
    """The methods of a `VecEnv`, whose own class is imported only when it is needed."""

    _seeds: list[int | None]

    def __init__(self, envs: VectorEnv) -> None:
        self.envs = envs
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)  # type: ignore[call-arg]

    def reset(self) -> Any:
        """Only the first seed is used. With s, s + 1 and so on, runs s and s + 1 would share nearly every episode."""
        seed = self._seeds[0]
        self._seeds = [None] * self.envs.num_envs
        return self.envs.reset(seed=None if seed is None else int(seed))[0]

    def step_async(self, actions: NDArray) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Any, NDArray, NDArray, list[dict[str, Any]]]:
        observations, rewards, terminated, truncated, batched = self.envs.step(self._actions)
        ended = terminated | truncated
        infos = [dict[str, Any]() for _ in rewards]
        restarted = self.envs.metadata.get("autoreset_mode") is AutoresetMode.SAME_STEP
        for env in np.flatnonzero(ended).tolist():
            infos[env] = row_of(batched["final_info"] if restarted else batched, env) | {
                "terminal_observation": batched["final_obs"][env] if restarted else _row(observations, env),
                "TimeLimit.truncated": bool(truncated[env] and not terminated[env]),
            }
        if ended.any() and not restarted:
            observations, _ = self.envs.reset(options={"reset_mask": ended.copy()})
        return observations, rewards.astype(np.float32), ended, infos

    def close(self) -> None:
        self.envs.close()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self.envs, attr_name)] * self._count(indices)

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        setattr(self.envs, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> list[Any]:
        return [getattr(self.envs, method_name)(*args, **kwargs)] * self._count(indices)

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [False] * self._count(indices)

    def _count(self, indices: Any) -> int:
        return self.envs.num_envs if indices is None else np.size(indices)


def _row(observations: Any, env: int) -> Any:
    if isinstance(observations, Mapping):
        return {key: np.array(value[env]) for key, value in observations.items()}
    return np.array(observations[env])
