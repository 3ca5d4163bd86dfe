"""A task on one environment."""

from collections.abc import Sequence
from typing import Any, Unpack

import gymnasium
import numpy as np

from sattl.episodes.actions import usable_guesses
from sattl.episodes.labelling import Labeller
from sattl.episodes.scores import standard_info
from sattl.episodes.tasks import Formulas
from sattl.errors import SattlError
from sattl.logic.labels import Label
from sattl.machines.machine import Machine
from sattl.machines.monitor import Monitor
from sattl.machines.rewards import Rewards
from sattl.machines.rules import RuleKeywords, Rules
from sattl.machines.steps import Step
from sattl.wrappers.compatibility import five_values, refuse_hindsight
from sattl.wrappers.encodings import encoded
from sattl.wrappers.wrapping import Wrapping, merged_info, split_options

_ONLY = np.ones(1, bool)
_NO_STEP = Step(0.0)  # what a reset reports


class TaskWrapper(gymnasium.Wrapper, gymnasium.utils.RecordConstructorArgs):
    """Rewards an environment's episodes by a task, and ends them when it is finished or has failed.

    Observations: a flat `Dict` of the base observation and the task's state, so that reward is Markov.
    Actions: the environment's own and, if the task's machine has guesses, one of those with each.
    Info: `propositions` (the label), `finished`, `failed`, `violations` (so far in the episode), `cost` (1 at a
    violation), `accepting` and `task` (text).
    `reset(options={"formula": ...})` sets the task of one episode.

    Args:
        env: any Gymnasium environment.
        formula: what `Monitor` takes, a list of such to draw from, or a function from a NumPy generator to one.
        labeller: `labeller(env, observation, info)` returns the atoms that hold after a step.
            By default they are `info["propositions"]`.
        add_base_reward: add the environment's own reward, instead of replacing it.
        atoms, max_tasks: with a function, the names that its formulas use, and the most atomic tasks in SATTL ones.
        max_guesses: leave room in the actions for this many, for a function's formulas or a reset's.
        rewards: what a formula pays. By default `Rewards.sparse()`.
        rules: as for `Monitor`.

    Attributes:
        label: the atoms that held after the last step.
    """

    def __init__(
        self,
        env: gymnasium.Env,
        formula: Formulas,
        labeller: Labeller | None = None,
        *,
        rewards: Rewards | None = None,
        add_base_reward: bool = False,
        atoms: Sequence[str] | None = None,
        max_tasks: int = 8,
        max_guesses: int = 0,
        **rules: Unpack[RuleKeywords],
    ) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(
            self,
            formula=formula,
            labeller=labeller,
            rewards=rewards,
            add_base_reward=add_base_reward,
            atoms=atoms,
            max_tasks=max_tasks,
            max_guesses=max_guesses,
            _disable_deepcopy=True,
            **rules,
        )
        if not isinstance(env, gymnasium.Env):
            raise SattlError("TaskWrapper takes one Gymnasium environment. For a batch, use VectorTaskWrapper.")
        gymnasium.Wrapper.__init__(self, env)
        self._parts = Wrapping(env, formula, labeller, Rules.of(rewards, rules), atoms, max_tasks, max_guesses)
        self._add_base_reward = add_base_reward
        self.observation_space = self._parts.flatten.space
        self.action_space = self._parts.actions.space
        self.label: Label = frozenset()
        if env.has_wrapper_attr("compute_reward"):
            self.compute_reward = refuse_hindsight

    @property
    def monitor(self) -> Monitor | None:
        """This episode's `Monitor`, or None before the first reset."""
        return self._parts.runner.monitors[0]

    @property
    def machine(self) -> Machine:
        """The `Machine` of this episode or, before any, of the first task."""
        return self.monitor.machine if self.monitor else self._parts.examples[0]

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        parts = self._parts
        formula, options = split_options(options)
        chosen = {} if formula is None else {0: parts.tasks.admit(formula)}
        observation, info = self.env.reset(seed=seed, options=options)
        parts.runner.begin(_ONLY, None if seed is None else [seed], chosen)
        self.label = frozenset()
        if parts.records:
            parts.records.begin(0)
        return self._report(observation, info, _NO_STEP)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        parts = self._parts
        if parts.runner.monitors[0] is None:
            raise SattlError("there is no episode yet. Call reset() first.")
        guess = 0
        if parts.actions.guesses:
            action, guess = parts.actions.split(action)
            guess = usable_guesses(guess, self.machine.guesses)
        observation, base_reward, terminated, truncated, info = five_values(self.env.step(action))
        self.label = parts.labelling.label(self.env, observation, info)
        added = float(base_reward) if self._add_base_reward else 0.0
        step, terminated = parts.runner.step_one(self.label, terminated, truncated, info, added, guess)
        observation, info = self._report(observation, info, step)
        if parts.records:
            parts.records.add(step.reward)
            if terminated or truncated:
                record = {key: value.item() for key, value in parts.records.of(_ONLY).items()}
                info["episode"] = info.get("episode", {}) | record
        return observation, step.reward, terminated, bool(truncated), info

    def _report(self, observation: Any, info: dict[str, Any], step: Step) -> tuple[Any, dict[str, Any]]:
        parts = self._parts
        run = parts.runner.monitors[0]
        flat = parts.flatten(observation)
        for key, value in encoded(parts.encoding, run.machine, run.state).items():
            flat[key] = value.copy() if value.ndim else value
        ours = standard_info(
            self.label, run.finished, run.failed, run.violations, step.violation, step.accepting, parts.runner.text(0)
        )
        return flat, merged_info(info, ours)
