"""Plays a few steps in one batch of environments."""

import numpy as np
import torch
from torch import Tensor

from sattl_agents.algorithms.rollout import Rollout
from sattl_agents.devices import fetch, send
from sattl_agents.networks.network import Network
from sattl_agents.policy import Policy
from sattl_agents.sources.source import Batch, Transition
from sattl_agents.training.tally import Tally


class Collector:
    """Keeps the network's memory of each episode under way, and a tally of their results."""

    def __init__(self, batch: Batch, network: Network) -> None:
        self.batch, self.network, self.device = batch, network, network.device
        self.state, self.tally = network.fresh_state(batch.count), Tally(batch.count)

    def collect(self, length: int, generator: torch.Generator | None) -> Rollout:
        """The caller decides whether autograd is on."""
        network, policy = self.network, Policy(self.network)
        observations, state = self.batch.observe(), self.state
        outputs, seen, taken, steps, before, after = [], [], [], [], [], []
        for _ in range(length):
            output = policy(observations, state)
            actions = network.policy.sample(output.scores, generator)
            seen.append(observations)
            taken.append(fetch(actions))
            steps.append(self.batch.step(network.policy.to_env(taken[-1])))
            outputs.append((output.scores, output.values, actions))
            before.append(state.detach())
            after.append(network.next_state(actions, output.memory))
            state = after[-1] * send(steps[-1].remembering[:, None].astype(np.float32), self.device)
            observations = steps[-1].observations
        self.state = state.detach()

        scores, values, actions = (torch.stack(column) for column in zip(*outputs, strict=True))
        history, rows = Transition(*map(np.stack, zip(*steps, strict=True))), np.stack(seen)
        continuing = send(~history.ended, self.device)
        self.tally.add(history)
        return Rollout(
            observations=rows,
            states=before,
            scores=scores,
            values=values,
            actions=actions,
            rewards=send((history.rewards + history.bonuses).astype(np.float32), self.device),
            next_values=self._next_values(policy, history, values, after, continuing),
            continuing=continuing,
            remembering=send(history.remembering, self.device),
            policy=policy,
            evidence=network.encoder.overhear(rows, np.stack(taken), history),
        )

    @torch.no_grad()
    def _next_values(
        self, policy: Policy, history: Transition, values: Tensor, states: list[Tensor], continuing: Tensor
    ) -> Tensor:
        """One more pass values the last observations and, with their memory, those that timed out."""
        timed_out = history.truncated & ~history.terminated
        observations = np.concatenate([history.observations[-1], history.final_observations[timed_out]])
        memories = (
            state[send(np.flatnonzero(rows), self.device)] for state, rows in zip(states, timed_out, strict=True)
        )
        last, final = policy(observations, torch.cat([self.state, *memories])).values.tensor_split([len(self.state)])
        following = (torch.cat([values[1:], last[None]]) * continuing).flatten()
        return following.index_copy(0, send(np.flatnonzero(timed_out), self.device), final).view_as(values)
