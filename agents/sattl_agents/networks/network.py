"""An encoder, a core, and the policy and value layers."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from sattl_agents.networks.cores import Core, Memory
from sattl_agents.networks.encoder import Encoder
from sattl_agents.networks.heads import head_for


class Output(NamedTuple):
    """For a batch. `network.policy.distribution(scores)` is the distribution of actions."""

    scores: Tensor
    values: Tensor
    memory: Memory
    latent_goal: Tensor | None

    def take(self, rows: Tensor) -> "Output":
        latent_goal = None if self.latent_goal is None else self.latent_goal[rows]
        return Output(self.scores[rows], self.values[rows], [part[rows] for part in self.memory], latent_goal)


class Network(nn.Module):
    """Its state [batch, state_size] is the previous action and the core's memory. 0 is a fresh one.

    Attributes:
        spaces: the `Spaces` that it was built from.
    """

    def __init__(self, spaces: Any, encoder: Encoder, core: Core) -> None:
        super().__init__()
        self.spaces, self.encoder, self.core = spaces, encoder, core
        self.policy, self.value = head_for(spaces.action, core.outputs), nn.Linear(core.outputs, 1)
        self._parts = [self.policy.out_features if core.memory_sizes else 0, *core.memory_sizes]
        self.state_size = sum(self._parts)

    @property
    def device(self) -> torch.device:
        return self.value.weight.device

    def forward(self, whole: Tensor, view: Tensor, state: Tensor, core: Callable | None = None) -> Output:
        """From the encoder's entities. `core` stands in for the network's own, to run a faster form of it."""
        action, *memory = state.split(self._parts, 1)
        features, memory, latent_goal = (core or self.core)(whole, view, action, memory)
        return Output(self.policy(features), self.value(features)[:, 0], memory, latent_goal)

    def fresh_state(self, count: int) -> Tensor:
        return self.value.weight.new_zeros(count, self.state_size)

    def next_state(self, actions: Tensor, memory: Memory) -> Tensor:
        """A new tensor, which the caller may change in place."""
        return torch.cat([self.policy.as_input(actions), *memory], 1) if memory else self.fresh_state(len(actions))
