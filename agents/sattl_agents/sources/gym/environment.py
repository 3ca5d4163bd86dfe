"""A user's environment and labeller, found from what was given."""

import multiprocessing
import sys
import time
import warnings
from contextlib import closing
from functools import cached_property
from importlib import import_module
from typing import Any

import gymnasium

from sattl.errors import SattlError
from sattl_agents.settings import Settings
from sattl_agents.sources.given import Given, imported, names_function
from sattl_agents.sources.gym.copies import FiniteRewards, GuardedLabeller, running

_TIME_LIMIT = 1000  # for an environment that states none
_LIMITS = ("max_steps", "_max_episode_steps")  # as MiniGrid and TimeLimit call theirs
_LEAST_PER_PROCESS = 3e-3  # seconds of the environments' own steps; below this, messages cost more than they save


class Environment:
    def __init__(self, settings: Settings, given: Given) -> None:
        self.settings = settings
        needed = [name for name in ("env", "labeller") if getattr(settings, name) and getattr(given, name) is None]
        if needed:
            flags = " ".join(f"--{name} {getattr(settings, name)!r}" for name in needed)
            raise SattlError(
                f"this run was made on your own environment, and nothing is imported because a folder names it. "
                f"Give its {' and '.join(needed)} again. It recorded: {flags}"
            )
        if isinstance(given.env, str) or isinstance(given.labeller, str):
            given.extend_path()
        self._env = _resolve_env(given)
        self._labeller = imported(given.labeller) if isinstance(given.labeller, str) else given.labeller

    def make(self) -> tuple[gymnasium.Env, Any]:
        """A copy with a time limit, and its labeller."""
        env = self._make()
        states_limit = (env.spec and env.spec.max_episode_steps) or any(map(env.has_wrapper_attr, _LIMITS))
        limit = self.settings.time_limit or (None if states_limit else _TIME_LIMIT)
        guarded = FiniteRewards(gymnasium.wrappers.TimeLimit(env, limit) if limit else env)
        return guarded, GuardedLabeller(self._labeller, env) if callable(self._labeller) else self._labeller

    def count_torch_threads(self, usual: int) -> int:
        """Idle threads spin, and would take the cores from the environments' processes."""
        return 1 if self.count_processes(self.settings.envs or 1) > 1 else usual

    def count_processes(self, count: int) -> int:
        """Only where they can be forked, since a function typed into a notebook could not be started afresh."""
        most = min(self.settings.threads or 1, count)
        if most == 1 or sys.platform != "linux" or multiprocessing.current_process().daemon:
            return 1
        return max(1, min(most, int(count * self._step_seconds / _LEAST_PER_PROCESS)))

    def _make(self) -> gymnasium.Env:
        env = gymnasium.make(self._env) if isinstance(self._env, str) else self._env()
        if not isinstance(env, gymnasium.Env):
            raise SattlError(f"env must make one Gymnasium environment, not {type(env).__name__}")
        return env

    @cached_property
    def _step_seconds(self) -> float:
        times: list[float] = []
        with running("the environment"), closing(self._make()) as env, warnings.catch_warnings(action="ignore"):
            ended = True
            while len(times) < 9 and sum(times) < 0.1:
                if ended:
                    env.reset(seed=0)
                action, began = env.action_space.sample(), time.perf_counter()
                ended = any(env.step(action)[2:4])
                times.append(time.perf_counter() - began)
        return sorted(times)[len(times) // 2]


def _resolve_env(given: Given) -> Any:
    """A function, or an id that Gymnasium knows."""
    if not isinstance(given.env, str):
        return given.env
    if names_function(given.env):
        return imported(given.env)
    if given.env.startswith(("MiniGrid-", "BabyAI-")):
        import_module("minigrid")
    return given.env
