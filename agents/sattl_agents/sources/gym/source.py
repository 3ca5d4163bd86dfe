"""A task on a user's own environment as a source."""

from collections.abc import Collection, Sequence
from contextlib import closing
from functools import partial
from typing import Any

import numpy as np

from sattl.errors import SattlError
from sattl.machines.graphs.reward_machine import RewardMachine
from sattl.machines.rewards import Rewards
from sattl.wrappers.single import TaskWrapper
from sattl_agents.settings import Settings
from sattl_agents.sources.given import SAMPLER, Given
from sattl_agents.sources.gym.batch import GymBatch, GymTrainingBatch
from sattl_agents.sources.gym.copies import Chooser, Copy, running
from sattl_agents.sources.gym.environment import Environment
from sattl_agents.sources.source import Batch, Request, Source, Trial
from sattl_agents.spaces import Spaces
from sattl_envs.tasks.generated import Generated

WIDTH = 50  # episodes played at once in evaluation


class GymSource(Source):
    """Finishing a formula pays 1 and, by default, nothing else pays or costs.

    So the return is the discounted chance of a clean success, and a cost of failing cannot stop exploration.
    """

    def __init__(self, settings: Settings, given: Given) -> None:
        super().__init__(settings, given)
        self._environment = Environment(settings, given)
        self._formula = given.tasks(settings)
        if self._formula is None:
            raise SattlError(
                "an environment needs a task. Give a formula or, for an agent that follows any, the atoms."
            )
        if settings.formula_object == SAMPLER and not callable(self._formula):
            self._formula = partial(_choose, self._formula)  # tasks to score, shown as the sampler's were in training
        with running("the environment"), closing(self._make_task()) as probe:
            self.spaces = Spaces(probe.observation_space, probe.action_space)
            listed = self._formula if isinstance(self._formula, Sequence) else ()
            self._pays_itself = probe.machine.rewards is None or any(isinstance(f, RewardMachine) for f in listed)

    @staticmethod
    def worlds() -> Collection[str]:
        return ()

    @classmethod
    def serves(cls, settings: Settings) -> bool:
        return bool(settings.env and not settings.window)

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

        arguments = make, self.spaces, count, self._environment.count_processes(count)
        return GymTrainingBatch(settings, *arguments) if training else GymBatch(*arguments)

    def trials(self, request: Request) -> list[Trial]:
        if request.splits is not None or request.sizes is not None:
            raise SattlError("splits and sizes are for our worlds. Leave them out for your own environment.")
        if isinstance(request.formula, Generated):
            raise SattlError("generated formulas are for an agent that follows any. Train with atoms, and no formula.")
        choose = None if request.formula is None else partial(_choose, request.formula)
        if choose:
            with running("the environment"), closing(self._make_task()) as probe:
                probe.reset(seed=0, options={"formula": choose(np.random.default_rng(0))})
        return [Trial({}, partial(self.open, training=False, choose=choose), WIDTH)]

    def count_torch_threads(self) -> int:
        return self._environment.count_torch_threads(super().count_torch_threads())

    def _make_task(self, **rules: Any) -> TaskWrapper:
        env, labeller = self._environment.make()
        rules |= self.settings.model_dump(include={"atoms", "max_tasks", "add_base_reward", "finish", "max_states"})
        return TaskWrapper(env, self._formula, labeller, **rules)


def _choose(formulas: Any, rng: Any) -> Any:
    if callable(formulas):
        return formulas(rng)
    if isinstance(formulas, list | tuple) and not formulas:
        raise SattlError("the list of formulas is empty")
    is_list = isinstance(formulas, list | tuple)
    return formulas[rng.integers(len(formulas))] if is_list else formulas
