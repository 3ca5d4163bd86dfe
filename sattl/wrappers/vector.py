"""Tasks on a vector environment."""

from collections.abc import Sequence
from itertools import compress
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space, create_empty_array
from numpy.typing import NDArray

from sattl.episodes.actions import usable_guesses
from sattl.episodes.labelling import Labeller, propositions_in
from sattl.episodes.runner import WorldStep
from sattl.episodes.scores import Scores, standard_info
from sattl.episodes.seeds import Mask, Seed
from sattl.episodes.tasks import CompiledTask, Formulas
from sattl.errors import SattlError
from sattl.logic.labels import FOR_CHANCES, Label
from sattl.machines.catalogue import is_specification
from sattl.machines.rewards import Rewards
from sattl.machines.rules import RuleKeywords, Rules
from sattl.wrappers.compatibility import five_values, require_partial_resets
from sattl.wrappers.encodings import encoded
from sattl.wrappers.infos import overlay, row_of, with_masks
from sattl.wrappers.wrapping import Wrapping, merged_info, require_shield_for, split_options

if TYPE_CHECKING:
    from sattl.guarantees.environment import Model


class VectorTaskWrapper(VectorWrapper):
    """`TaskWrapper` for a vector environment in next-step or disabled autoreset mode.

    `reset(options={"formula": ...})` takes one task, or one per environment.

    Args:
        env: it must support `reset_mask`, by which the wrapper restarts the environments whose task has ended.
        labeller: `labeller(envs, observations, infos)` returns a collection of atoms per environment or, for one
            fixed formula, an array as `BatchMonitor` takes.
        formula, rewards, add_base_reward, atoms, max_tasks, max_guesses, shield, risk, model, rules: as for
            `TaskWrapper`.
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
        max_guesses: int = 0,
        shield: bool = False,
        risk: float = 0.0,
        model: "Model | None" = None,
        **rules: Unpack[RuleKeywords],
    ) -> None:
        if not isinstance(env, VectorEnv):
            raise SattlError("VectorTaskWrapper takes a vector environment. For a single one, use TaskWrapper.")
        super().__init__(env)
        require_partial_resets(env)
        self._mode = env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP)
        if self._mode is AutoresetMode.SAME_STEP:
            raise SattlError("same-step autoreset hides an episode's last state from the labeller. Use next-step mode.")
        count = self.num_envs
        self._parts = parts = Wrapping(env, formula, labeller, Rules.of(rewards, rules), atoms, max_tasks, max_guesses)
        self._add_base_reward = add_base_reward
        self.single_observation_space = parts.flatten.space
        self.observation_space = batch_space(parts.flatten.space, count)
        if parts.actions.guesses:
            self.single_action_space = parts.actions.space
            self.action_space = batch_space(parts.actions.space, count)
        self._shown: dict[str, Any] = {
            key: create_empty_array(space, count) for key, space in parts.encoding.spaces().items()
        }
        self._scores = Scores.blank(count)
        self._labels = np.full(count, frozenset(), object)
        self._base_ended = np.zeros(count, bool)
        self._observations: dict[str, Any] = {}  # the base's latest, flattened
        require_shield_for(risk, shield)
        if shield:
            self._shield(risk, model)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        formulas, options = split_options(options)
        chosen = self._chosen(formulas)
        which = (options or {}).get("reset_mask", np.ones(self.num_envs, bool))
        infos = self._reset_base(which, seed, options)
        self._begin(which, seed, chosen)
        self._scores = Scores.blank(self.num_envs).where(which, self._scores)
        self._labels[which] = frozenset()
        self._base_ended &= ~which
        self._begin_shielding(which)
        return self._report(infos, changed=which)

    def step(self, actions: Any) -> tuple[Any, NDArray, NDArray, NDArray, dict[str, Any]]:
        runner = self._parts.runner
        if runner.monitors[0] is None:
            raise SattlError("there is no episode yet. Call reset() first.")
        restarting = runner.ended.copy()
        if self._mode is AutoresetMode.DISABLED and restarting.any():
            raise SattlError("an episode has ended. Call reset(options={'reset_mask': ...}) first.")
        if shielding := self._parts.shielding:
            actions = np.array([shielding.choose(*pair) for pair in zip(range(self.num_envs), actions, strict=True)])
        guesses = None
        if self._parts.actions.guesses:
            actions, wished = self._parts.actions.split(actions)
            guesses = usable_guesses(np.asarray(wished), [task.machine.guesses for task in runner.current]).tolist()
        observations, base_rewards, terminated, truncated, infos = five_values(self.env.step(actions))
        labels, numbers = self._read_labels(observations, infos, restarting)
        self._observations = self._parts.flatten(observations)
        step = WorldStep(
            numbers,
            np.ascontiguousarray(terminated, bool),
            np.ascontiguousarray(truncated, bool),
            np.asarray(base_rewards, float) if self._add_base_reward else None,
            [row_of(infos, run) for run in range(self.num_envs)] if self._parts.reads_infos else None,
        )
        ended_by_task = restarting & ~self._base_ended
        if restarting.any():
            self._begin(restarting)
        self._scores = scores = runner.step(labels, step, ~restarting, guesses)
        self._base_ended = step.terminated | step.truncated
        self._labels = np.fromiter(labels, object)[numbers]
        self._labels[restarting] = frozenset()
        if records := self._parts.records:
            records.add(scores.rewards, ~restarting)
        if shielding:
            for run, seen in enumerate(
                zip(observations, self._labels, terminated, truncated, scores.ended, strict=True)
            ):
                shielding.observe(run, *seen)

        # The base environment restarts its own episodes, but not those that only the task has ended.
        if ended_by_task.any():
            infos = self._restart(ended_by_task, infos)
        self._begin_shielding(restarting)
        observations, infos = self._report(infos, changed=restarting | scores.progressed | scores.ended)
        if records:
            infos = {key: value for key, value in infos.items() if key not in ("episode", "_episode")}
            if scores.ended.any():
                infos |= {"episode": records.of(scores.ended), "_episode": scores.ended}
        return observations, scores.rewards, scores.terminated, scores.truncated, infos

    def _shield(self, risk: float, model: "Model | None") -> None:
        from sattl.guarantees.environment import labelled_models  # these load SciPy, which is slow
        from sattl.guarantees.shield import Shield

        def read(given: Any) -> list[Label]:
            labels, numbers = self._read_given(given, np.zeros(self.num_envs, bool))
            return [labels[number] for number in numbers.tolist()]

        described = labelled_models(self.env, self._parts.labelling, read, model)
        shields = {one: Shield(*one, risk) for one in described}
        self._parts.shield_with([shields[one] for one in described])
        self.action_masks = self._action_masks  # libraries ask whether an environment has this

    def _action_masks(self) -> NDArray[np.bool_]:
        """[environment, action]: which are allowed now."""
        assert self._parts.shielding
        return self._parts.shielding.masks.copy()

    def _begin_shielding(self, which: Mask) -> None:
        if shielding := self._parts.shielding:
            for run in np.flatnonzero(which).tolist():
                shielding.begin(run, self._parts.runner.current[run].machine, self._observations["observation"][run])

    def _chosen(self, formulas: Any) -> dict[int, CompiledTask]:
        """By environment, the task that a reset's option `formula` gives it."""
        if formulas is None:
            return {}
        if is_specification(formulas) or not isinstance(formulas, Sequence):
            formulas = [formulas] * self.num_envs
        if len(formulas) != self.num_envs:
            raise SattlError(f"there are {self.num_envs} environments, but {len(formulas)} formulas")
        return {run: self._parts.tasks.admit(formula) for run, formula in enumerate(formulas) if formula is not None}

    def _begin(self, which: Mask, seed: Seed = None, chosen: dict[int, CompiledTask] | None = None) -> None:
        self._parts.runner.begin(which, seed, chosen)
        if self._parts.records:
            self._parts.records.begin(which)

    def _read_labels(self, observations: Any, infos: dict[str, Any], skipped: Mask) -> tuple[list[Label], NDArray]:
        """Some labels, and each environment's number among them. That at a reset is not scored, so it may be absent."""
        labelling = self._parts.labelling
        if labelling.labeller:
            given = labelling.labeller(self.env, observations, infos)
        else:
            held: dict[str, Any] = {key: infos[key] for key in ("propositions", "_propositions") if key in infos}
            given = [() if skip else propositions_in(row_of(held, run)) for run, skip in enumerate(skipped)]
        return self._read_given(given, skipped)

    def _read_given(self, given: Any, skipped: Mask) -> tuple[list[Label], NDArray]:
        """`_read_labels` for what the labeller has returned."""
        labelling = self._parts.labelling
        if isinstance(given, np.ndarray) and given.dtype.kind == "f":
            raise SattlError(f"the labeller's array holds floats, but an atom is true or false. {FOR_CHANCES}")
        if isinstance(given, np.ndarray) and given.dtype.kind in "bi":
            return self._read_array(given)
        if isinstance(given, str | dict) or not hasattr(given, "__iter__"):
            raise SattlError(f"the labeller must return a collection of atom names per environment, not {given!r}")
        given = list(given)
        if len(given) != self.num_envs:
            raise SattlError(f"there are {self.num_envs} environments, but the labeller gave {len(given)} labels")
        labels = [frozenset() if skip else labelling.read(one) for one, skip in zip(given, skipped, strict=True)]
        return labels, np.arange(self.num_envs)

    def _read_array(self, given: NDArray) -> tuple[list[Label], NDArray]:
        """A Boolean matrix over the formula's atoms or, per environment, the number of the one that holds."""
        tasks = self._parts.tasks
        if not tasks.is_single or not {None, tasks.listed[0]}.issuperset(self._parts.runner.current):
            raise SattlError("when formulas vary, the labeller must return a collection of names per environment")
        atoms = tasks.listed[0].machine.atoms
        shape = (self.num_envs, len(atoms))
        if given.dtype == bool and given.shape == shape:
            rows = np.packbits(given, axis=1).tobytes()
            width = len(rows) // self.num_envs
            numbers: dict[bytes, int] = {}
            envs = [numbers.setdefault(rows[env * width : (env + 1) * width], env) for env in range(self.num_envs)]
            labels = [frozenset[str]()] * self.num_envs
            for env in numbers.values():
                labels[env] = frozenset(compress(atoms, given[env].tolist()))
            return labels, np.array(envs)
        if given.dtype != bool and given.shape == shape[:1] and -1 <= given.min() <= given.max() < len(atoms):
            return [frozenset(), *(frozenset([atom]) for atom in atoms)], given.astype(np.int64) + 1
        raise SattlError(
            f"the labeller's result is wrong: an array must be Boolean, of shape {shape}, or hold for each environment "
            f"an atom's number, from 0 to {len(atoms) - 1}, or -1 for none; not {given!r}"
        )

    def _reset_base(self, which: Mask, seed: Any, options: dict[str, Any] | None) -> dict[str, Any]:
        """Reset the marked base environments, take note of the observations, and return the `info`."""
        observations, infos = self.env.reset(seed=seed, options=options)
        flat = self._parts.flatten(observations)
        if any(len(rows) < self.num_envs for rows in flat.values()):  # EnvPool reports only those that it has reset
            flat = overlay(self._observations, flat, which)
            infos = overlay({}, infos, which)
        self._observations = flat
        return infos

    def _restart(self, which: Mask, infos: dict[str, Any]) -> dict[str, Any]:
        """Reset the marked base environments within a step, and merge what they report into its `infos`."""
        others = {key: np.asarray(rows)[~which] for key, rows in self._observations.items()}
        fresh = self._reset_base(which, None, {"reset_mask": which.copy()})
        for key, rows in self._observations.items():
            if np.asarray(rows)[~which].tobytes() != others[key].tobytes():
                raise SattlError("this vector environment ignores reset_mask. Make it with vectorization_mode='sync'.")
        return overlay(infos, fresh, which)

    def _report(self, infos: dict[str, Any], changed: Mask) -> tuple[Any, dict[str, Any]]:
        """Add the tasks to what the base reports. `changed` marks those whose state may have changed."""
        parts = self._parts
        for run in np.flatnonzero(changed).tolist():
            monitor = parts.runner.monitors[run]
            for key, value in encoded(parts.encoding, monitor.machine, monitor.state).items():
                self._shown[key][run] = value
        scores = self._scores
        ours = standard_info(
            self._labels.copy(),
            scores.finished.copy(),
            scores.failed.copy(),
            scores.violations.copy(),
            scores.violation,
            scores.accepting.copy(),
            parts.runner.texts(),
        )
        if parts.shielding:
            ours |= parts.shielding.infos()
        shown = {key: value.copy() for key, value in self._shown.items()}
        return self._observations | shown, merged_info(infos, with_masks(ours, np.ones(self.num_envs, bool)))
