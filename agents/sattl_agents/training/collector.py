"""Plays a few steps in one batch of environments."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sattl_agents.algorithms.rollout import Rollout
from sattl_agents.devices import fetch, send
from sattl_agents.networks.encoder import Inputs
from sattl_agents.networks.network import Network
from sattl_agents.policy import Policy
from sattl_agents.sources.source import Batch, Transition
from sattl_agents.tape import Tape
from sattl_agents.training.tally import Tally

_PADDING = 16  # rows. oneDNN compiles a product for each new shape, and keeps only so many.


class _Decision(NamedTuple):
    """The network's part of one step."""

    before: Tensor  # its state
    scores: Tensor
    values: Tensor
    actions: Tensor
    after: Tensor  # its state, should the task go on


class Collector:
    """Keeps the network's memory of each episode under way, and a tally of their results."""

    def __init__(self, batch: Batch, network: Network, precision: str, tape: Tape) -> None:
        self.batch, self.network, self.device = batch, network, network.device
        self.precision, self.tape = precision, tape
        self.state, self.tally = network.fresh_state(batch.count), Tally(batch.count)

    def collect(self, length: int, generator: torch.Generator) -> Rollout:
        """The caller decides whether autograd is on."""
        network, tape = self.network, self.tape
        policy = tape(Policy, network, self.precision)
        observations, state, kept = self.batch.observe(), self.state, np.ones(self.batch.count, bool)
        seen, inputs, decisions, taken, steps = [], [], [], [], []
        for _ in range(length):
            seen.append(observations)
            inputs.append(network.encoder.load(observations))
            decisions.append(tape(self._decide, policy, inputs[-1], state, self._floats(kept), generator))
            taken.append(fetch(decisions[-1].actions))
            steps.append(self.batch.step(network.policy.to_env(taken[-1])))
            observations, state, kept = steps[-1].observations, decisions[-1].after, steps[-1].remembering
        self.state = state.detach() * self._floats(kept)[:, None]

        history, rows = Transition(*map(np.stack, zip(*steps, strict=True))), np.stack(seen)
        continuing = send(~history.ended, self.device)
        scores, values, actions = tape(_stacked, decisions)
        next_values = tape(self._next_values, policy, decisions, self.state, *self._to_value(history), continuing)
        self.tally.add(history)
        return Rollout(
            observations=rows,
            inputs=inputs,
            states=[decision.before for decision in decisions],
            scores=scores,
            values=values,
            actions=actions,
            rewards=self._floats(history.rewards + history.bonuses),
            next_values=next_values,
            continuing=continuing,
            remembering=send(history.remembering, self.device),
            policy=policy,
            evidence=network.encoder.overhear(rows, np.stack(taken), history),
        )

    def _decide(
        self, policy: Policy, inputs: Inputs, state: Tensor, kept: Tensor, generator: torch.Generator
    ) -> _Decision:
        state = state * kept[:, None]
        scores, values, memory, _ = policy.step(inputs, state)
        actions = self.network.policy.sample(scores, generator)
        return _Decision(state.detach(), scores, values, actions, self.network.next_state(actions, memory))

    def _to_value(self, history: Transition) -> tuple[Inputs, Tensor]:
        """The last observations, then those that timed out; and where in the rollout each of the latter belongs.

        Rows of padding belong just past its end.
        """
        timed_out, last = history.truncated & ~history.terminated, history.observations[-1]
        count = int(timed_out.sum())
        padding = timed_out.size - count if self.tape.records else -count % _PADDING
        observations = np.concatenate([last, history.final_observations[timed_out], last[:1].repeat(padding, 0)])
        places = np.concatenate([np.flatnonzero(timed_out), np.full(padding, timed_out.size)])
        return self.network.encoder.load(observations), send(places, self.device)

    @torch.no_grad()
    def _next_values(
        self,
        policy: Policy,
        decisions: list[_Decision],
        state: Tensor,
        inputs: Inputs,
        places: Tensor,
        continuing: Tensor,
    ) -> Tensor:
        """One more pass values what `_to_value` gave, each row with its memory."""
        memories = torch.cat([*(decision.after for decision in decisions), self.network.fresh_state(1)])
        last, final = policy.step(inputs, torch.cat([state, memories[places]])).values.tensor_split([len(state)])
        following = torch.stack([*(decision.values for decision in decisions[1:]), last]) * continuing
        return torch.cat([following.flatten(), last[:1]]).index_copy_(0, places, final)[:-1].view_as(following)

    def _floats(self, array: NDArray) -> Tensor:
        return send(array.astype(np.float32), self.device)


def _stacked(decisions: list[_Decision]) -> list[Tensor]:
    _, scores, values, actions, _ = zip(*decisions, strict=True)
    return [torch.stack(column) for column in (scores, values, actions)]
