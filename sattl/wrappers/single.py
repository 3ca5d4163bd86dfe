"""A SATTL task on one environment."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import gymnasium
import numpy as np

from sattl.automata.monitor import Monitor
from sattl.automata.outcomes import PAPER_REWARDS, Rewards, results
from sattl.errors import SattlError, TraceError
from sattl.wrappers.flattening import Flattening
from sattl.wrappers.tasks import Formulas, TaskSource, require_labeller, task_stream, task_text


class TaskWrapper(gymnasium.Wrapper, gymnasium.utils.RecordConstructorArgs):
    """Rewards an environment's episodes by a formula, and ends them when it is finished.

    Observations: a flat `Dict` of the base observation and the task's state, so that reward is Markov.
    Info: `finished`, `violations` (so far in the episode) and `task` (the current one, as text).

    Arguments:
        formula: one formula, a list to draw from, or a function from a NumPy generator to a formula.
        labeller: `labeller(env, observation, info)` returns the atoms that hold after a step.
        add_base_reward: add the environment's own reward, instead of replacing it.
        atoms, max_tasks: with a function, the names and the most atomic tasks that its formulas have.
    """

    def __init__(
        self,
        env: gymnasium.Env,
        formula: Formulas,
        labeller: Callable[[Any, Any, dict[str, Any]], Iterable[str]],
        *,
        rewards: Rewards = PAPER_REWARDS,
        add_base_reward: bool = False,
        atoms: Sequence[str] | None = None,
        max_tasks: int = 8,
    ) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(
            self,
            formula=formula,
            labeller=labeller,
            rewards=rewards,
            add_base_reward=add_base_reward,
            atoms=atoms,
            max_tasks=max_tasks,
            _disable_deepcopy=True,
        )
        if not isinstance(env, gymnasium.Env):
            raise SattlError("TaskWrapper takes one Gymnasium environment. For a batch, use VectorTaskWrapper.")
        gymnasium.Wrapper.__init__(self, env)
        require_labeller(labeller)
        results(rewards)
        self._source = TaskSource(formula, atoms, max_tasks)
        self._labeller, self._rewards, self._add_base_reward = labeller, rewards, add_base_reward
        self._flatten = Flattening(env.observation_space, self._source.spaces())
        self._rng = task_stream(None)
        self.observation_space = self._flatten.space
        self.monitor: Monitor | None = None

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        if seed is not None:
            self._rng = task_stream(seed)
        self.monitor = Monitor(self._source.draw(self._rng), rewards=self._rewards)
        self._tokens = self._source.tokens(self.monitor.formula)
        return self._report(self.monitor, observation, info)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self.monitor is None:
            raise SattlError("there is no episode yet. Call reset() first.")
        observation, base_reward, terminated, truncated, info = self.env.step(action)
        label = self._labeller(self.env, observation, info)
        try:
            step = self.monitor.step(label, end=bool(terminated or truncated))
        except TraceError as error:
            raise SattlError(f"the labeller's result is wrong: {error}") from None
        reward = step.reward + (float(base_reward) if self._add_base_reward else 0.0)
        observation, info = self._report(self.monitor, observation, info)
        return observation, reward, bool(terminated or step.finished), bool(truncated), info

    def _report(self, monitor: Monitor, observation: Any, info: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        flat = self._flatten(observation) | {"task": self._source.marks(np.asarray(monitor._sets)[None])[0]}
        if not self._source.fixed:
            flat["formula"] = self._tokens.copy()
        task = monitor.task
        return flat, info | {"finished": task is None, "violations": monitor.violations, "task": task_text(task)}
