"""Plays a few steps in one batch of environments."""

import numpy as np
import torch
from torch import Tensor

from sattl.episodes.seeds import Mask
from sattl_agents.algorithms.algorithm import Sampler
from sattl_agents.algorithms.rollout import Rollout
from sattl_agents.devices import fetch, send
from sattl_agents.networks.network import Network
from sattl_agents.policy import Policy
from sattl_agents.sources.training_batch import TrainingBatch
from sattl_agents.training.tally import Tally
from sattl_envs.batch import Transition

_PADDING = 16  # rows. oneDNN compiles a product for each new shape, and keeps only so many.


class Collector:
    """Keeps the network's memory of each episode under way, and a tally of their results."""

    def __init__(self, batch: TrainingBatch, network: Network, precision: str, sampler: Sampler) -> None:
        self.batch = batch
        self.network = network
        self.device = network.device
        self.precision = precision
        self.sampler = sampler
        self.state = network.fresh_state(batch.count)
        self.tally = Tally(batch.count)

    def collect(self, length: int, generator: torch.Generator) -> Rollout:
        """Play `length` steps, with actions sampled by `generator`. The caller decides whether autograd is on."""
        network = self.network
        policy = Policy(network, self.precision)
        observations = self.batch.observe()
        mask = first_mask = self.batch.action_mask()
        state = self.state
        outputs = []
        seen = []
        taken = []
        steps = []
        bonuses = []
        before = []  # the network's state before each step
        cut_off = []  # and after it, in the episodes that timed out
        for _ in range(length):
            output = policy(observations, state)
            scores = output.scores if mask is None else network.policy.masked(output.scores, send(mask, self.device))
            actions = self.sampler(scores, generator)
            seen.append(observations)
            taken.append(fetch(actions))
            step, bonus = self.batch.step(network.policy.to_env(taken[-1]))
            steps.append(step)
            bonuses.append(bonus)
            outputs.append((scores, output.values, actions))
            before.append(state.detach())
            state = network.next_state(actions, output.memory)
            cut_off.append(state.detach()[send(np.flatnonzero(_timed_out(step)), self.device)])
            state = network.carry(state, send(~step.ended, self.device), send(step.remembering, self.device))
            mask = step.action_mask
            observations = step.observations
        self.state = state.detach()

        scores, values, actions = (torch.stack(column) for column in zip(*outputs, strict=True))
        history = Transition.stack(steps)
        rows = np.stack(seen)
        continuing = send(~history.ended, self.device)
        self.tally.add(history)
        return Rollout(
            observations=rows,
            action_masks=_action_masks(first_mask, history),
            transitions=history,
            states=before,
            scores=scores,
            values=values,
            actions=actions,
            rewards=send((history.rewards + np.stack(bonuses)).astype(np.float32), self.device),
            next_values=self._next_values(policy, history, values, cut_off, continuing),
            continuing=continuing,
            remembering=send(history.remembering, self.device),
            policy=policy,
            targets=network.encoder.auxiliary_targets(rows, np.stack(taken), history),
        )

    @torch.no_grad()
    def _next_values(
        self, policy: Policy, history: Transition, values: Tensor, cut_off: list[Tensor], continuing: Tensor
    ) -> Tensor:
        """One more pass values the last observations and, with the states `cut_off`, those that timed out."""
        timed_out = _timed_out(history)
        observations = np.concatenate([history.observations[-1], history.final_observations[timed_out]])
        padding = -timed_out.sum() % _PADDING
        state = torch.cat([self.state, *cut_off, self.network.fresh_state(padding)])
        found = policy(np.concatenate([observations, observations[:1].repeat(padding, 0)]), state).values
        last, final, _ = found.tensor_split([len(self.state), len(observations)])
        following = (torch.cat([values[1:], last[None]]) * continuing).flatten()
        return following.index_copy(0, send(np.flatnonzero(timed_out), self.device), final).view_as(values)


def _action_masks(first: Mask | None, history: Transition) -> Mask | None:
    """The mask before each step, given that before the first."""
    if first is None or history.action_mask is None:
        return None
    return np.concatenate([first[None], history.action_mask[:-1]])


def _timed_out(steps: Transition) -> Mask:
    return steps.truncated & ~steps.terminated
