"""A task on one environment whose labels are only probable."""

from numbers import Real
from typing import Any, Unpack

import gymnasium
import numpy as np

from sattl.episodes.actions import GuessingActions
from sattl.episodes.labelling import Labeller, Labelling
from sattl.episodes.scores import standard_info
from sattl.episodes.tasks import compiled_tasks, describe
from sattl.errors import SattlError
from sattl.guarantees.belief import BeliefMonitor, ExpectedStep, read_chances
from sattl.machines.catalogue import Specification, is_specification
from sattl.machines.rewards import Rewards
from sattl.machines.rules import RuleKeywords, Rules
from sattl.wrappers.compatibility import five_values, records_for, refuse_hindsight, require_whole_resets
from sattl.wrappers.flattening import Flattening
from sattl.wrappers.wrapping import merged_info


class BeliefWrapper(gymnasium.Wrapper, gymnasium.utils.RecordConstructorArgs):
    """`TaskWrapper` for a labeller that gives chances. It shows the agent the belief, and pays the expected reward.

    Observations: a flat `Dict` of the base observation and `task`, which has the chance of each of `monitor.states`.
    They add up to the chance that the task is neither finished nor failed.
    Info: the keys of `TaskWrapper`, with chances and means for values, and `clean`. `propositions` is what the labeller
    gave, and `task` is the text of the likeliest state.

    Args:
        env: any Gymnasium environment.
        formula: one task, as `Monitor` takes it.
        labeller: `labeller(env, observation, info)` returns what `BeliefMonitor.step` takes.
            By default that is `info["propositions"]`.
        certainty: the episode terminates once the task is this likely to have finished or failed.
        rewards, add_base_reward, rules: as for `TaskWrapper`.

    Attributes:
        monitor: the `BeliefMonitor`.
    """

    def __init__(
        self,
        env: gymnasium.Env,
        formula: Specification,
        labeller: Labeller | None = None,
        *,
        certainty: float = 0.999,
        rewards: Rewards | None = None,
        add_base_reward: bool = False,
        **rules: Unpack[RuleKeywords],
    ) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(
            self,
            formula=formula,
            labeller=labeller,
            certainty=certainty,
            rewards=rewards,
            add_base_reward=add_base_reward,
            _disable_deepcopy=True,
            **rules,
        )
        if not isinstance(env, gymnasium.Env):
            raise SattlError("BeliefWrapper takes one Gymnasium environment. For a batch, wrap each one in it.")
        if not is_specification(formula):
            raise SattlError(f"BeliefWrapper takes one task, not {type(formula).__name__}: its states are the belief's")
        if not isinstance(certainty, float | Real) or not 0 < certainty <= 1:
            raise SattlError(f"certainty must be above 0 and at most 1, not {certainty!r}")
        require_whole_resets(env)
        gymnasium.Wrapper.__init__(self, env)
        (self._task,) = compiled_tasks(formula, Rules.of(rewards, rules), Rewards.sparse()).listed
        machine = self._task.machine
        self.monitor = BeliefMonitor(machine, rewards=machine.rules.rewards, **rules)
        self._labelling = Labelling(labeller, machine.rules.labels)
        self._labelling.expect(machine.atoms)
        self._places = {state: place for place, state in enumerate(self.monitor.states)}
        self._flatten = Flattening(env.observation_space, {"task": gymnasium.spaces.Box(0, 1, (len(self._places),))})
        self._actions = GuessingActions(env.action_space, machine.guesses)
        self._stop_chance = machine.rules.stop_chance
        self._rng = np.random.default_rng()
        self._doubt = 1 - certainty
        self._add_base_reward = add_base_reward
        self._records = records_for(env)
        self.observation_space = self._flatten.space
        self.action_space = self._actions.space
        if env.has_wrapper_attr("compute_reward"):
            self.compute_reward = refuse_hindsight

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self.monitor.reset()
        if seed is not None:
            self._rng = np.random.default_rng(seed).spawn(1)[0]  # a stream apart from the environment's
        if self._records:
            self._records.begin(0)
        return self._report(observation, info, frozenset(), ExpectedStep())

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        action, guess = self._actions.split(action)
        observation, base_reward, terminated, truncated, info = five_values(self.env.step(action))
        chances = self._labelling.result(self.env, observation, info)
        if self._labelling.has_unseen_atoms:
            self._check_names(chances)
        step = self.monitor.step(chances, terminated, truncated, info, guess)
        reward = step.reward + (float(base_reward) if self._add_base_reward else 0.0)
        terminated = bool(terminated or sum(self.monitor.belief.values()) <= self._doubt)
        if step.accepting and not terminated and self._rng.random() < step.accepting * self._stop_chance:
            reward += self._potential_left()
            terminated = True
        observation, info = self._report(observation, info, chances, step)
        if self._records:
            self._records.add_one(reward, terminated or truncated, info)
        return observation, reward, terminated, bool(truncated), info

    def _potential_left(self) -> float:
        """What shaping still owes a run that ends here, on average."""
        machine = self.monitor.machine
        distance = sum(chance * machine.distance(state) for state, chance in self.monitor.belief.items())
        shaping = machine.rules.shaping
        return shaping.scale * shaping.discount * distance if shaping else 0.0

    def _check_names(self, chances: Any) -> None:
        """Refuse an atom that the labeller never names, as `TaskWrapper` does."""
        read = read_chances(chances)
        if isinstance(read, dict):
            self._labelling.note_names(read, are_all=any(chance < 1 for chance in read.values()))
        else:
            self._labelling.note_names(frozenset().union(*(label for _, label in read)), are_all=False)

    def _report(self, observation: Any, info: dict[str, Any], chances: Any, step: ExpectedStep) -> tuple[Any, dict]:
        run = self.monitor
        shown = np.zeros(len(self._places), np.float32)
        for state, chance in run.belief.items():
            shown[self._places[state]] = chance
        text = describe(self._task, max(run.belief, key=run.belief.__getitem__)) if run.belief else ""
        ours = standard_info(chances, run.finished, run.failed, run.violations, step.violation, step.accepting, text)
        return self._flatten(observation) | {"task": shown}, merged_info(info, ours | {"clean": run.clean}, run.clean)
