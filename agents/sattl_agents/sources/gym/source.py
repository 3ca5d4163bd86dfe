"""A task on a user's own environment as a source."""

import multiprocessing
import sys
import time
import warnings
from collections.abc import Collection, Sequence
from contextlib import closing
from functools import cached_property, partial
from importlib import import_module
from typing import Any

import gymnasium
import numpy as np

from sattl.errors import SattlError
from sattl.machines.graphs.reward_machine import RewardMachine
from sattl.machines.rewards import Rewards
from sattl.wrappers.single import TaskWrapper
from sattl_agents.settings import Settings
from sattl_agents.sources.given import SAMPLER, Given, imported, names_function
from sattl_agents.sources.gym.batch import GymBatch, TrainingBatch
from sattl_agents.sources.gym.copies import Chooser, Copy, FiniteRewards, GuardedLabeller, running
from sattl_agents.sources.source import Batch, Request, Source, Trial
from sattl_agents.spaces import Spaces

_TIME_LIMIT = 1000  # for an environment that states none
_LIMITS = ("max_steps", "_max_episode_steps")  # as MiniGrid and TimeLimit call theirs
_WIDTH = 50  # episodes played at once in evaluation
_LEAST_PER_PROCESS = 3e-3  # seconds of the environments' own steps; below this, messages cost more than they save


class GymSource(Source):
    """Finishing a formula pays 1 and, by default, nothing else pays or costs.

    So the return is the discounted chance of a clean success, and a cost of failing cannot stop exploration.
    """

    def __init__(self, settings: Settings, given: Given) -> None:
        super().__init__(settings, given)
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
        self._formula = given.tasks(settings)
        if self._formula is None:
            raise SattlError("an environment needs a task. Give a formula.")
        if settings.formula_object == SAMPLER and not callable(self._formula):
            self._formula = partial(_choose, self._formula)  # tasks to score, shown as the sampler's were in training
        with running("the environment"), closing(self._make_task()) as probe:
            self.spaces = Spaces(probe.observation_space, probe.action_space)
            listed = self._formula if isinstance(self._formula, Sequence) else ()
            self._pays_itself = probe.machine.rewards is None or any(isinstance(f, RewardMachine) for f in listed)

    @staticmethod
    def worlds() -> Collection[None]:
        return [None]

    def open(self, count: int, training: bool, choose: Chooser | None = None) -> Batch:
        settings = self.settings
        cost = 0.0 - settings.failure_cost
        rewards = Rewards(step=0.0 - settings.step_cost, subgoal=0.0 - settings.step_cost, violation=cost, failure=cost)
        rules: dict[str, Any] = {
            "rewards": None if self._pays_itself else rewards if training else Rewards.sparse(),
            "stop_at_violation": training and settings.stop_at_violation,
        }

        def make() -> Copy:
            return Copy(self._make_task(**rules), not training, choose)

        arguments = make, self.spaces, count, self._count_processes(count)
        return TrainingBatch(settings, *arguments) if training else GymBatch(*arguments)

    def trials(self, request: Request) -> list[Trial]:
        if request.splits is not None or request.sizes is not None:
            raise SattlError("splits and sizes are for our worlds. Leave them out for your own environment.")
        choose = None if request.formula is None else partial(_choose, request.formula)
        if choose:
            with running("the environment"), closing(self._make_task()) as probe:
                probe.reset(seed=0, options={"formula": choose(np.random.default_rng(0))})
        return [Trial({}, partial(self.open, training=False, choose=choose), _WIDTH)]

    def count_torch_threads(self) -> int:
        """Idle threads spin, and would take the cores from the environments' processes."""
        return 1 if self._count_processes(self.settings.envs or 1) > 1 else super().count_torch_threads()

    def _make(self) -> gymnasium.Env:
        env = gymnasium.make(self._env) if isinstance(self._env, str) else self._env()
        if not isinstance(env, gymnasium.Env):
            raise SattlError(f"env must make one Gymnasium environment, not {type(env).__name__}")
        return env

    def _make_task(self, **rules: Any) -> TaskWrapper:
        env = self._make()
        states_limit = (env.spec and env.spec.max_episode_steps) or any(map(env.has_wrapper_attr, _LIMITS))
        limit = self.settings.time_limit or (None if states_limit else _TIME_LIMIT)
        guarded = FiniteRewards(gymnasium.wrappers.TimeLimit(env, limit) if limit else env)
        labeller = GuardedLabeller(self._labeller, env) if callable(self._labeller) else self._labeller
        rules |= self.settings.model_dump(include={"atoms", "max_tasks", "add_base_reward", "finish", "max_states"})
        return TaskWrapper(guarded, self._formula, labeller, **rules)

    def _count_processes(self, count: int) -> int:
        """Only where they can be forked, since a function typed into a notebook could not be started afresh."""
        most = min(self.settings.threads or 1, count)
        if most == 1 or sys.platform != "linux" or multiprocessing.current_process().daemon:
            return 1
        return max(1, min(most, int(count * self._step_seconds / _LEAST_PER_PROCESS)))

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


def _choose(formulas: Any, rng: Any) -> Any:
    if callable(formulas):
        return formulas(rng)
    if isinstance(formulas, list | tuple) and not formulas:
        raise SattlError("the list of formulas is empty")
    is_list = isinstance(formulas, list | tuple)
    return formulas[rng.integers(len(formulas))] if is_list else formulas
