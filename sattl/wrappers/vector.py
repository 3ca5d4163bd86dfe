"""SATTL tasks on a vector environment, through the batched automaton."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from sattl.automata.batch import BatchMonitor
from sattl.automata.outcomes import PAPER_REWARDS, Rewards
from sattl.errors import SattlError
from sattl.wrappers.flattening import Flattening
from sattl.wrappers.tasks import Formulas, TaskSource, require_labeller, task_stream, task_text

Mask = NDArray[np.bool_]


class VectorTaskWrapper(VectorWrapper):
    """`TaskWrapper` for a vector environment in next-step or disabled autoreset mode.

    `labeller(envs, observations, infos)` returns a collection of atoms per environment or, for one fixed
    formula, a Boolean array [environments, atoms]. The environment must support `reset_mask`, by which
    the wrapper restarts those whose task is finished.
    """

    def __init__(
        self,
        env: VectorEnv,
        formula: Formulas,
        labeller: Callable[[Any, Any, dict[str, Any]], Any],
        *,
        rewards: Rewards = PAPER_REWARDS,
        add_base_reward: bool = False,
        atoms: Sequence[str] | None = None,
        max_tasks: int = 8,
    ) -> None:
        if not isinstance(env, VectorEnv):
            raise SattlError("VectorTaskWrapper takes a vector environment. For a single one, use TaskWrapper.")
        super().__init__(env)
        require_labeller(labeller)
        self._mode = env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP)
        if self._mode is AutoresetMode.SAME_STEP:
            raise SattlError("same-step autoreset hides an episode's last state from the labeller. Use next-step mode.")
        self._source = TaskSource(formula, atoms, max_tasks)
        self._labeller, self._add_base_reward = labeller, add_base_reward
        self._flatten = Flattening(env.single_observation_space, self._source.spaces())
        self.single_observation_space = self._flatten.space
        self.observation_space = batch_space(self._flatten.space, self.num_envs)
        self._rngs = [task_stream(None) for _ in range(self.num_envs)]
        self._monitors = BatchMonitor(self._source.draw(task_stream(0)), self.num_envs, rewards=rewards)
        self._tokens = np.zeros((self.num_envs, 0 if self._source.fixed else self._source.length), np.int64)
        self._tasks = np.full(self.num_envs, "", object)
        self._violations = np.zeros(self.num_envs, np.int64)
        self._finished, self._base_ended = np.zeros((2, self.num_envs), bool)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        which = (options or {}).get("reset_mask", np.ones(self.num_envs, bool))
        observations, infos = self.env.reset(seed=seed, options=options and dict(options))
        for run in np.flatnonzero(which).tolist() if seed is not None else ():
            if not isinstance(seed, Sequence):
                self._rngs[run] = task_stream(seed, run)
            elif seed[run] is not None:
                self._rngs[run] = task_stream(seed[run])
        self._begin(which)
        return self._report(observations, infos, which)

    def step(self, actions: Any) -> tuple[Any, NDArray, NDArray, NDArray, dict[str, Any]]:
        restarting, only_finished = self._finished | self._base_ended, self._finished & ~self._base_ended
        if self._mode is AutoresetMode.DISABLED and restarting.any():
            raise SattlError("an episode has ended. Call reset(options={'reset_mask': ...}) first.")
        observations, base_rewards, terminated, truncated, infos = self.env.step(actions)
        labels = self._labeller(self.env, observations, infos)
        if not self._source.fixed and isinstance(labels, np.ndarray) and labels.dtype.kind in "bi":
            raise SattlError("with sampled formulas, the labeller must return a collection of names per environment")
        self._base_ended = np.logical_or(terminated, truncated)
        before = self._monitors._runs.sets.copy()
        try:
            steps = self._monitors.step(labels, self._base_ended)
        except SattlError as error:
            raise SattlError(f"the labeller's result is wrong: {error}") from None
        self._finished = steps.finished
        self._violations += steps.violation
        if only_finished.any():
            observations, infos = self._reset_base(only_finished, observations, infos)
        self._begin(restarting)
        changed = restarting | (before != self._monitors._runs.sets[:, :, : before.shape[2]]).any((1, 2))
        rewards = np.where(restarting, 0.0, steps.reward + (base_rewards if self._add_base_reward else 0))
        observations, infos = self._report(observations, infos, changed)
        return (observations, rewards, (terminated | self._finished) & ~restarting, truncated & ~restarting, infos)

    def _begin(self, which: Mask) -> None:
        self._monitors.reset(which)
        for run in () if self._source.fixed else np.flatnonzero(which).tolist():
            formula = self._source.draw(self._rngs[run])
            self._monitors.assign(run, formula)
            self._tokens[run] = self._source.tokens(formula)
        self._violations[which] = 0
        self._finished, self._base_ended = self._finished & ~which, self._base_ended & ~which

    def _reset_base(self, which: Mask, observations: Any, infos: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        others = {key: np.asarray(value)[~which] for key, value in self._flatten(observations).items()}
        observations, fresh = self.env.reset(options={"reset_mask": which.copy()})
        for key, value in self._flatten(observations).items():
            if np.asarray(value)[~which].tobytes() != others[key].tobytes():
                raise SattlError("this vector environment ignores reset_mask. Make it with vectorization_mode='sync'.")
        return observations, _overlay(infos, fresh, which)

    def _report(self, observations: Any, infos: dict[str, Any], changed: Mask) -> tuple[Any, dict[str, Any]]:
        flat = self._flatten(observations) | {"task": self._source.marks(self._monitors._runs.sets)}
        if not self._source.fixed:
            flat["formula"] = self._tokens.copy()
        for run in np.flatnonzero(changed).tolist():
            self._tasks[run] = task_text(self._monitors.task(run))
        infos = dict(infos)
        for key, values in (("finished", self._finished), ("violations", self._violations), ("task", self._tasks)):
            infos |= {key: values.copy(), f"_{key}": np.ones(self.num_envs, bool)}
        return flat, infos


def _overlay(infos: dict[str, Any], fresh: dict[str, Any], which: Mask) -> dict[str, Any]:
    """Batched infos with the rows in `which` taken from `fresh`, and blank where it has none."""
    merged: dict[str, Any] = {}
    for key in infos | fresh:
        old, new = infos.get(key), fresh.get(key)
        if isinstance(old, dict) or isinstance(new, dict):
            merged[key] = _overlay(old or {}, new or {}, which)
        else:
            merged[key] = np.zeros_like(new) if old is None else np.array(old)
            merged[key][which] = 0 if new is None else new[which]
    return merged
