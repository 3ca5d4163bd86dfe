"""Tasks on a vector environment, through a batch of runs."""

from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space, create_empty_array
from numpy.typing import NDArray

from sattl.errors import SattlError
from sattl.machines.batch import BatchMonitor
from sattl.machines.catalogue import is_specification
from sattl.machines.machine import Machine
from sattl.machines.rewards import Rewards
from sattl.machines.rules import RuleKeywords, Rules
from sattl.machines.steps import Steps
from sattl.wrappers.dying import DeathWatch
from sattl.wrappers.flattening import Flattening
from sattl.wrappers.infos import Mask, overlay, row_of
from sattl.wrappers.labelling import Labeller, Labelling, propositions_in
from sattl.wrappers.neighbours import records_for, require_partial_resets
from sattl.wrappers.tasks import Formulas, TaskSource, split_options, task_stream
from sattl.wrappers.views import shown


class VectorTaskWrapper(VectorWrapper):
    """`TaskWrapper` for a vector environment in next-step or disabled autoreset mode.

    `reset(options={"formula": ...})` takes one task, or one per environment.

    Args:
        env: it must support `reset_mask`, by which the wrapper restarts the environments whose task has ended.
        labeller: `labeller(envs, observations, infos)` returns a collection of atoms per environment or, for one
            fixed formula, an array as `BatchMonitor` takes.
        formula, rewards, add_base_reward, atoms, max_tasks, rules: as for `TaskWrapper`.
    """

    def __init__(
        self,
        env: VectorEnv,
        formula: Formulas,
        labeller: Labeller | None = None,
        *,
        rewards: Rewards | None = None,
        add_base_reward: bool = False,
        atoms: Sequence[str] | None = None,
        max_tasks: int = 8,
        **rules: Unpack[RuleKeywords],
    ) -> None:
        if not isinstance(env, VectorEnv):
            raise SattlError("VectorTaskWrapper takes a vector environment. For a single one, use TaskWrapper.")
        super().__init__(env)
        require_partial_resets(env)
        self._mode = env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP)
        if self._mode is AutoresetMode.SAME_STEP:
            raise SattlError("same-step autoreset hides an episode's last state from the labeller. Use next-step mode.")
        self._source = source = TaskSource(formula, Rules.of(rewards, rules), atoms, max_tasks)
        self._labelling = Labelling(labeller, source.rules.labels)
        self._labelling.expect(atom for machine in source.known for atom in machine.atoms)
        self._flatten = Flattening(env.single_observation_space, source.view.spaces())
        self.single_observation_space = self._flatten.space
        self.observation_space = batch_space(self._flatten.space, self.num_envs)
        self._add_base_reward, self._rngs = add_base_reward, [task_stream(None) for _ in range(self.num_envs)]
        self._deaths, self._records = DeathWatch(env), records_for(env)

        self._monitors = BatchMonitor(source.known[0], self.num_envs, **vars(source.rules))
        self._states: dict[str, Any] = {
            key: create_empty_array(space, self.num_envs) for key, space in source.view.spaces().items()
        }
        self._shown_states = [0] * self.num_envs  # the machines' own, from which those were made
        self._tasks = np.full(self.num_envs, "", object)
        self._violations = np.zeros(self.num_envs, np.int64)
        self._finished, self._failed, self._base_ended = np.zeros((3, self.num_envs), bool)
        self._unusual = np.full(self.num_envs, not source.fixed)  # whose task is not the one fixed formula
        self._calling = np.zeros(self.num_envs, bool)  # whose machine has reward functions

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        formulas, options = split_options(options)
        chosen, which = self._chosen(formulas), (options or {}).get("reset_mask", np.ones(self.num_envs, bool))
        observations, infos = self.env.reset(seed=seed, options=options)
        for run in np.flatnonzero(which).tolist() if seed is not None else ():
            if not isinstance(seed, Sequence):
                self._rngs[run] = task_stream(seed, run)
            elif seed[run] is not None:
                self._rngs[run] = task_stream(seed[run])
        self._begin(which, chosen)
        return self._report(observations, infos, which, np.zeros(self.num_envs, bool))

    def step(self, actions: Any) -> tuple[Any, NDArray, NDArray, NDArray, dict[str, Any]]:
        over = self._finished | self._failed
        restarting, only_over = over | self._base_ended, over & ~self._base_ended
        if self._mode is AutoresetMode.DISABLED and restarting.any():
            raise SattlError("an episode has ended. Call reset(options={'reset_mask': ...}) first.")
        observations, base_rewards, terminated, truncated, infos = self.env.step(actions)
        terminated, truncated = np.asarray(terminated, bool), np.asarray(truncated, bool)
        before = self._monitors.snapshot()
        steps = self._advance(self._labels(observations, infos, restarting), terminated, truncated, infos, restarting)
        added = np.asarray(base_rewards, float) if self._add_base_reward else np.zeros(self.num_envs)
        rewards = np.where(restarting, 0.0, steps.reward + added)
        self._watch(
            steps.failed & ~restarting, ~(restarting | terminated | steps.finished | steps.failed), rewards, added
        )
        self._finished, self._failed, self._base_ended = steps.finished, steps.failed, terminated | truncated
        self._violations += steps.violation
        if self._records:
            self._records.add(rewards)
        if only_over.any():
            observations, infos = self._reset_base(only_over, observations, infos)
        changed = restarting | (before != self._monitors.snapshot()).any(1)
        self._begin(restarting, {})
        observations, infos = self._report(observations, infos, changed, steps.violation & ~restarting)
        terminated, truncated = (terminated | self._finished | self._failed) & ~restarting, truncated & ~restarting
        if self._records:
            infos = {key: value for key, value in infos.items() if key not in ("episode", "_episode")}
            if (ended := terminated | truncated).any():
                infos |= {"episode": self._records.of(ended), "_episode": ended}
        return observations, rewards, terminated, truncated, infos

    def _chosen(self, formulas: Any) -> dict[int, Machine]:
        if formulas is None:
            return {}
        if is_specification(formulas) or not isinstance(formulas, Sequence):
            formulas = [formulas] * self.num_envs
        if len(formulas) != self.num_envs:
            raise SattlError(f"there are {self.num_envs} environments, but {len(formulas)} formulas")
        return {run: self._source.admit(formula) for run, formula in enumerate(formulas) if formula is not None}

    def _labels(self, observations: Any, infos: dict[str, Any], restarting: Mask) -> Any:
        """The label at a reset is not scored, so it need not exist."""
        if self._labelling.labeller:
            labels = self._labelling.labeller(self.env, observations, infos)
        else:
            given: dict[str, Any] = {key: infos[key] for key in ("propositions", "_propositions") if key in infos}
            labels = [() if skip else propositions_in(row_of(given, run)) for run, skip in enumerate(restarting)]
        if isinstance(labels, np.ndarray) and labels.dtype.kind in "bi":
            if self._unusual.any():
                raise SattlError("when formulas vary, the labeller must return a collection of names per environment")
            return labels
        if isinstance(labels, str | dict) or not hasattr(labels, "__iter__"):
            raise SattlError(f"the labeller must return a collection of atom names per environment, not {labels!r}")
        labels = list(labels)
        if len(labels) != self.num_envs:
            raise SattlError(f"there are {self.num_envs} environments, but the labeller gave {len(labels)} labels")
        return [() if skip else self._labelling.read(label) for label, skip in zip(labels, restarting, strict=True)]

    def _advance(self, labels: Any, terminated: Mask, truncated: Mask, infos: dict[str, Any], skipped: Mask) -> Steps:
        rows = None
        if self._calling.any():
            rows = [row_of(infos, run) if wanted else None for run, wanted in enumerate(self._calling & ~skipped)]
        try:
            return self._monitors.step(labels, terminated, truncated, rows)
        except SattlError as error:
            if not isinstance(labels, np.ndarray):
                raise
            raise SattlError(f"the labeller's result is wrong: {error}") from None

    def _watch(self, failed: Mask, living: Mask, rewards: NDArray, added: NDArray) -> None:
        self._deaths.lived(added[living].sum(), living.sum())
        for run in np.flatnonzero(failed).tolist():
            self._deaths.failed(self._monitors.machine(run), self._shown_states[run], rewards[run])

    def _begin(self, which: Mask, chosen: dict[int, Machine]) -> None:
        for run in np.flatnonzero(which).tolist():
            machine = chosen.get(run) or self._source.draw(self._rngs[run])
            if self._unusual[run] or run in chosen:
                self._monitors.assign(run, machine)
                self._labelling.expect(machine.atoms)
            self._unusual[run] = not self._source.fixed or machine is not self._source.known[0]
            self._calling[run] = bool(machine.kernel.functions)
        self._monitors.reset(which)
        if self._records:
            self._records.begin(which)
        self._violations[which] = 0
        self._finished, self._failed = self._finished & ~which, self._failed & ~which
        self._base_ended = self._base_ended & ~which

    def _reset_base(self, which: Mask, observations: Any, infos: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        others = {key: np.asarray(value)[~which] for key, value in self._flatten(observations).items()}
        observations, fresh = self.env.reset(options={"reset_mask": which.copy()})
        for key, value in self._flatten(observations).items():
            if np.asarray(value)[~which].tobytes() != others[key].tobytes():
                raise SattlError("this vector environment ignores reset_mask. Make it with vectorization_mode='sync'.")
        return observations, overlay(infos, fresh, which)

    def _report(
        self, observations: Any, infos: dict[str, Any], changed: Mask, violation: Mask
    ) -> tuple[Any, dict[str, Any]]:
        for run in np.flatnonzero(changed).tolist():
            self._shown_states[run] = self._monitors.state(run)
            state, self._tasks[run] = shown(self._source.view, self._monitors.machine(run), self._shown_states[run])
            for key, value in state.items():
                self._states[key][run] = value
        ours = {"finished": self._finished, "failed": self._failed, "violations": self._violations, "task": self._tasks}
        ours |= {} if "cost" in infos else {"cost": violation.astype(float)}
        infos = dict(infos)
        for key, values in ours.items():
            infos |= {key: values.copy(), f"_{key}": np.ones(self.num_envs, bool)}
        return self._flatten(observations) | {key: value.copy() for key, value in self._states.items()}, infos
