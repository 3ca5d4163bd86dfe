"""A task on one environment."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Unpack

import gymnasium
import numpy as np
from numpy.typing import ArrayLike, NDArray

from sattl.episodes.actions import usable_guesses
from sattl.episodes.labelling import Labeller
from sattl.episodes.layers import time_limit_of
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
from sattl.wrappers.infos import row_of
from sattl.wrappers.wrapping import Wrapping, merged_info, require_shield_for, split_options

if TYPE_CHECKING:
    from sattl.guarantees.environment import Model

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
        shield: replace each action after which a violation or a failure cannot be avoided for certain. It needs a
            finite model, as `solve` does. `info` then has `shielded` (the action was replaced), `action` (the one
            taken) and `action_mask`, which `action_masks()` gives too.
        risk: the chance of a violation or a failure in an episode that the shield allows.
        model: as for `solve`.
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
        shield: bool = False,
        risk: float = 0.0,
        model: "Model | None" = None,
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
            shield=shield,
            risk=risk,
            model=model,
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
        self._seen_run: Monitor | None = None  # this and the next are what the observation's task and the text are of
        self._seen_state = 0
        self._model = model
        require_shield_for(risk, shield)
        if shield:
            from sattl.guarantees.environment import labelled_model  # these load SciPy, which is slow
            from sattl.guarantees.shield import Shield

            self._parts.shield_with(
                [Shield(labelled_model(env, self._parts.labelling, model), time_limit_of(env), risk)]
            )
        if shield or (self._parts.actions.guesses and env.has_wrapper_attr("action_masks")):
            self.action_masks = self._action_masks  # libraries ask whether an environment has this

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
        if parts.shielding:
            parts.shielding.begin(0, self.machine, observation)
        return self._report(observation, info, _NO_STEP)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        parts = self._parts
        if parts.runner.monitors[0] is None:
            raise SattlError("there is no episode yet. Call reset() first.")
        if parts.shielding:
            action = parts.shielding.choose(0, action)
        guess = 0
        if parts.actions.guesses:
            action, guess = parts.actions.split(action)
            guess = usable_guesses(guess, self.machine.guesses)
        observation, base_reward, terminated, truncated, info = five_values(self.env.step(action))
        self.label = parts.labelling.label(self.env, observation, info)
        added = float(base_reward) if self._add_base_reward else 0.0
        step, is_over = parts.runner.step_one(self.label, terminated, truncated, info, added, guess)
        if parts.shielding:
            parts.shielding.observe(0, observation, self.label, terminated, truncated, is_over or truncated)
        observation, info = self._report(observation, info, step)
        if parts.records:
            parts.records.add_one(step.reward, is_over or truncated, info)
        return observation, step.reward, is_over, bool(truncated), info

    def exact_chance(self, policy: Callable[[dict[str, Any]], ArrayLike], horizon: int | None = None) -> float:
        """The chance that a policy with no memory has of a clean success at `machine`'s task, without sampling.

        It needs a finite model, as `solve` does.

        Args:
            policy: from one of this wrapper's observations to an action, or to the chance of each action.
            horizon: as for `solve`.
        """
        from sattl.guarantees.environment import labelled_model
        from sattl.guarantees.product import TaskProduct
        from sattl.guarantees.solving import policy_chance

        parts = self._parts
        machine = self.machine
        risks = parts.shielding.shields[0].risks(machine) if parts.shielding else None
        product = (
            risks.product if risks else TaskProduct(labelled_model(self.env, parts.labelling, self._model), machine)
        )

        def ask(states: list[int], task_states: list[int], _: NDArray) -> list[ArrayLike]:
            pairs = zip(states, task_states, strict=True)
            return [policy(self._observation(state, encoded(parts.encoding, machine, task))) for state, task in pairs]

        count = (1 + parts.actions.guesses) * product.model.mdp.actions
        return policy_chance(product, ask, count, horizon, risks.allowed() if risks else None)

    def _action_masks(self) -> NDArray[np.bool_]:
        """Which actions are allowed now, as sb3-contrib's `MaskablePPO` asks."""
        if self._parts.shielding:
            return self._parts.shielding.masks[0].copy()
        return self._parts.actions.widen_mask(self.env.get_wrapper_attr("action_masks")())

    def _observation(self, base: Any, shown: dict[str, Any]) -> dict[str, Any]:
        flat = self._parts.flatten(base)
        for key, value in shown.items():
            flat[key] = value.copy() if value.ndim else value
        return flat

    def _report(self, observation: Any, info: dict[str, Any], step: Step) -> tuple[Any, dict[str, Any]]:
        parts = self._parts
        run = parts.runner.monitors[0]
        if run is not self._seen_run or run.state != self._seen_state:  # most steps change neither
            self._seen_run = run
            self._seen_state = run.state
            self._shown = encoded(parts.encoding, run.machine, run.state)
            self._text = parts.runner.text(0)
        ours = standard_info(
            self.label, step.finished, step.failed, run.violations, step.violation, step.accepting, self._text
        )
        if parts.shielding:
            ours |= row_of(parts.shielding.infos(), 0)
        return self._observation(observation, self._shown), merged_info(info, ours)
