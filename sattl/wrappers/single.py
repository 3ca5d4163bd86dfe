"""A task on one environment."""

from collections.abc import Collection, Sequence
from typing import Any, Unpack

import gymnasium
import numpy as np

from sattl.errors import SattlError
from sattl.machines.machine import Machine
from sattl.machines.monitor import Monitor, monitor_of
from sattl.machines.rewards import Rewards
from sattl.machines.rules import RuleKeywords, Rules
from sattl.wrappers.dying import DeathWatch
from sattl.wrappers.flattening import Flattening
from sattl.wrappers.labelling import Labeller, Labelling, propositions_in
from sattl.wrappers.neighbours import records_for
from sattl.wrappers.tasks import Formulas, TaskSource, split_options, task_stream
from sattl.wrappers.views import shown


class TaskWrapper(gymnasium.Wrapper, gymnasium.utils.RecordConstructorArgs):
    """Rewards an environment's episodes by a task, and ends them when it is finished or has failed.

    Observations: a flat `Dict` of the base observation and the task's state, so that reward is Markov.
    Info: `finished`, `failed`, `violations` (so far in the episode), `cost` (1 at a violation) and `task` (text).
    `reset(options={"formula": ...})` sets the task of one episode.

    Args:
        env: any Gymnasium environment.
        formula: what `Monitor` takes, a list of such to draw from, or a function from a NumPy generator to one.
        labeller: `labeller(env, observation, info)` returns the atoms that hold after a step.
            By default they are `info["propositions"]`.
        add_base_reward: add the environment's own reward, instead of replacing it.
        atoms, max_tasks: with a function, the names that its formulas use, and the most atomic tasks in SATTL ones.
        rewards, rules: as for `Monitor`.

    Attributes:
        monitor: this episode's `Monitor`.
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
            _disable_deepcopy=True,
            **rules,
        )
        if not isinstance(env, gymnasium.Env):
            raise SattlError("TaskWrapper takes one Gymnasium environment. For a batch, use VectorTaskWrapper.")
        gymnasium.Wrapper.__init__(self, env)
        self._source = TaskSource(formula, Rules.of(rewards, rules), atoms, max_tasks)
        self._labelling = Labelling(labeller, self._source.rules.labels)
        self._labelling.expect(atom for machine in self._source.known for atom in machine.atoms)
        self._flatten = Flattening(env.observation_space, self._source.view.spaces())
        self._add_base_reward, self._rng = add_base_reward, task_stream(None)
        self._deaths, self._records = DeathWatch(env), records_for(env)
        self.observation_space = self._flatten.space
        self.monitor: Monitor | None = None
        self.label: Collection[str] = ()

    @property
    def machine(self) -> Machine:
        """The `Machine` of this episode or, before any, of the first task."""
        return self.monitor.machine if self.monitor else self._source.known[0]

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        formula, options = split_options(options)
        chosen = None if formula is None else self._source.admit(formula)
        observation, info = self.env.reset(seed=seed, options=options)
        if seed is not None:
            self._rng = task_stream(seed)
        machine = chosen or self._source.draw(self._rng)
        self._labelling.expect(machine.atoms)
        self.monitor = monitor_of(machine)
        if self._records:
            self._records.begin(0)
        return self._report(self.monitor, observation, info, False)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if (monitor := self.monitor) is None:
            raise SattlError("there is no episode yet. Call reset() first.")
        observation, base_reward, terminated, truncated, info = self.env.step(action)
        labeller = self._labelling.labeller
        label = self._labelling.read(labeller(self.env, observation, info) if labeller else propositions_in(info))
        self.label = label
        step = monitor.step(label, terminated, truncated, info)
        added = float(base_reward) if self._add_base_reward else 0.0
        reward, terminated = step.reward + added, bool(terminated or step.finished or step.failed)
        if step.failed:
            self._deaths.failed(monitor.machine, monitor.previous_state, reward)
        elif not terminated:
            self._deaths.lived(added)
        observation, info = self._report(monitor, observation, info, step.violation)
        if self._records:
            self._records.add(reward)
            if terminated or truncated:
                record = {key: value.item() for key, value in self._records.of(np.ones(1, bool)).items()}
                info["episode"] = info.get("episode", {}) | record
        return observation, reward, terminated, bool(truncated), info

    def _report(
        self, monitor: Monitor, observation: Any, info: dict[str, Any], violation: bool
    ) -> tuple[Any, dict[str, Any]]:
        state, text = shown(self._source.view, monitor.machine, monitor.state)
        flat, info = self._flatten(observation), {"cost": float(violation), **info, "task": text}
        for key, value in state.items():
            flat[key] = value.copy() if value.ndim else value
        info["finished"], info["failed"], info["violations"] = monitor.finished, monitor.failed, monitor.violations
        return flat, info
