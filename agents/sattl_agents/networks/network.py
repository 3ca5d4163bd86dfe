"""An encoder, a core, and the policy and value layers."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from sattl_agents.networks.cores import Core
from sattl_agents.networks.encoders import Encoder


class Network(nn.Module):
    """Its state [batch, state_size] is the previous action, one-hot, and the core's memory. 0 is a fresh one."""

    def __init__(self, encoder: Encoder, core: Core, actions: int) -> None:
        super().__init__()
        self.encoder, self.core, self.actions = encoder, core, actions
        self.policy, self.value = nn.Linear(core.outputs, actions), nn.Linear(core.outputs, 1)
        self.state_size = actions + core.memory_size

    def forward(
        self, whole: Tensor, view: Tensor, state: Tensor, core: Callable | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """From the encoder's entities to logits [batch, actions], values [batch] and the core's memory.

        `core` stands in for the network's own, to run a faster form of it.
        """
        features, memory = (core or self.core)(whole, view, *state.split([self.actions, self.core.memory_size], 1))
        return self.policy(features), self.value(features)[:, 0], memory

    def next_state(self, actions: Tensor, memory: Tensor) -> Tensor:
        return torch.cat([memory.new_zeros(len(memory), self.actions).scatter_(1, actions[:, None], 1), memory], 1)
