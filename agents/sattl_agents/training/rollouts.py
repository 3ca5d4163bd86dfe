"""Plays a few steps in a share of the environments, and keeps the graph of the forward passes."""

from typing import NamedTuple

import numpy as np
import torch
from gymnasium.vector import AutoresetMode
from numpy.typing import NDArray
from torch import Tensor

from sattl_agents.devices import fetch, send
from sattl_agents.networks.match import TextMatcher
from sattl_agents.networks.network import Network
from sattl_agents.policy import Policy, sample
from sattl_agents.settings import Settings
from sattl_agents.training.curiosity import Curiosity
from sattl_agents.training.grounding import Grounding
from sattl_agents.training.schedules import Phase
from sattl_agents.training.teacher import Teacher
from sattl_envs.engine.simulator import Simulator, Transition


class Rollout(NamedTuple):
    """The tensors are [steps, envs]; the logits have the actions as a third axis."""

    logits: Tensor
    actions: Tensor
    values: Tensor
    rewards: Tensor
    next_values: Tensor  # 0 after finishing; after a time-out, the value of the final observation
    going_on: Tensor  # 0 where the episode ended
    names: Tensor | None  # what `Grounding` counted
    totals: dict[str, float]  # over the episodes that ended
    advice: Tensor | None = None  # the teacher's probabilities


class Worker:
    def __init__(self, simulator: Simulator, network: Network, settings: Settings, teacher: Teacher | None) -> None:
        self.simulator, self.device, self.teacher = simulator, network.policy.weight.device, teacher
        self.curiosity, self.bonus = Curiosity(simulator) if settings.curiosity else None, settings.curiosity
        self.grounding = Grounding(simulator.world) if isinstance(network.encoder, TextMatcher) else None
        self.state = torch.zeros(simulator.count, network.state_size, device=self.device)
        self.returns = np.zeros(simulator.count)  # of the episodes under way

    def collect(self, policy: Policy, length: int, phase: Phase, generator: torch.Generator | None) -> Rollout:
        self.simulator.weigh_sizes(phase.sizes)
        observations, state = self.simulator.observe(), self.state
        outputs, states, seen, taken, steps, paid = [], [], [], [], [], []
        for _ in range(length):
            logits, values, memory = policy(observations, state)
            actions = sample(logits, generator)
            seen.append(observations)
            taken.append(fetch(actions))
            step = self.simulator.step(taken[-1], AutoresetMode.SAME_STEP, phase.cut)
            states.append(policy.network.next_state(actions, memory))
            remembering = _remembering(step)
            state = states[-1] * send(remembering[:, None].astype(np.float32), self.device)
            outputs.append((logits, actions, values))
            steps.append(step)
            paid.append(step.rewards + (self.bonus * self.curiosity.discoveries(remembering) if self.curiosity else 0))
            observations = step.observations
        self.state = state.detach()

        logits, actions, values = (torch.stack(column) for column in zip(*outputs, strict=True))
        history = Transition(*map(np.stack, zip(*steps, strict=True)))
        going_on = send(~(history.finished | history.truncated), self.device)
        names = None
        if self.grounding:
            names = send(self.grounding.counts(np.stack(seen), np.stack(taken), history), self.device)
        rewards = send(np.array(paid, np.float32), self.device)
        next_values = self._next_values(policy, history, values, states, going_on)
        advice = self.teacher.advise(seen, actions, _remembering(history)) if self.teacher else None
        return Rollout(logits, actions, values, rewards, next_values, going_on, names, self._total(history), advice)

    @torch.no_grad()
    def _next_values(
        self, policy: Policy, history: Transition, values: Tensor, states: list[Tensor], going_on: Tensor
    ) -> Tensor:
        """One more pass values the last observations and, with their memory, those that timed out."""
        timed_out = history.truncated & ~history.finished
        observations = np.concatenate([history.observations[-1], history.final_observations[timed_out]])
        memories = (
            state[send(np.flatnonzero(rows), self.device)] for state, rows in zip(states, timed_out, strict=True)
        )
        last, final = policy(observations, torch.cat([self.state, *memories]))[1].tensor_split([len(self.state)])
        following = (torch.cat([values[1:], last[None]]) * going_on).flatten()
        return following.index_copy(0, send(np.flatnonzero(timed_out), self.device), final).view_as(values)

    def _total(self, history: Transition) -> dict[str, float]:
        ended, total = history.finished | history.truncated, 0.0
        for rewards, done in zip(history.rewards, ended, strict=True):
            self.returns += rewards
            total += float(self.returns[done].sum())
            self.returns[done] = 0
        return {
            "episodes": int(ended.sum()),
            "success": int(history.finished.sum()),
            "clean_success": int((history.finished & (history.violations == 0)).sum()),
            "mean_return": total,
        }


def _remembering(step: Transition) -> NDArray[np.bool_]:
    """Memory restarts with each episode, and with each task of a composite formula."""
    return ~(step.finished | step.truncated | step.progressed)
