"""The standard and the latent-goal configuration, over any central modules."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from sattl_agents.networks.entities import CentralModule
from sattl_agents.settings.network import NetworkSettings

Memory = Sequence[Tensor]  # parts [batch, size]
CoreOutput = tuple[Tensor, Memory, Tensor | None]


class Core(nn.Module):
    """All between the encoder and the output layers."""

    outputs: int
    memory_sizes: tuple[int, ...] = ()

    def forward(self, whole: Tensor, view: Tensor, action: Tensor, memory: Memory) -> CoreOutput:
        """The features to act on, the new memory, and the latent goal if there is one. `action` is the previous one."""
        raise NotImplementedError


class Standard(Core):
    def __init__(self, module: CentralModule, actions: int, settings: NetworkSettings) -> None:
        super().__init__()
        self.module = module
        self.lstm = _amplified(nn.LSTMCell(module.outputs + actions, settings.memory))
        self.outputs, self.memory_sizes = settings.memory, (settings.memory,) * 2

    def forward(self, whole: Tensor, view: Tensor, action: Tensor, memory: Memory) -> CoreOutput:
        hidden, cell = self.lstm(torch.cat([self.module(whole), action], 1), tuple(memory))
        return hidden, (hidden, cell), None


class LatentGoal(Core):
    """The instruction reaches the policy only through a bottleneck, L_g. The rest comes from L_s."""

    def __init__(self, goal: CentralModule, state: CentralModule, actions: int, settings: NetworkSettings) -> None:
        super().__init__()
        self.goal = Standard(goal, actions, settings)
        self.bottleneck = nn.Linear(settings.memory, settings.bottleneck)
        nn.init.normal_(self.bottleneck.weight, std=2.3 / settings.memory**0.5)
        self.state, self.state_sees_task = state, settings.state_sees_task
        self.lstm = _amplified(nn.LSTMCell(state.outputs + settings.bottleneck + actions, settings.memory))
        self.outputs, self.memory_sizes = settings.memory, (settings.memory,) * 4

    def forward(self, whole: Tensor, view: Tensor, action: Tensor, memory: Memory) -> CoreOutput:
        features, goal_memory, _ = self.goal(whole, view, action, memory[:2])
        latent_goal = self.bottleneck(features)
        latent_state = self.state(whole if self.state_sees_task else view)
        hidden, cell = self.lstm(torch.cat([latent_state, latent_goal, action], 1), tuple(memory[2:]))
        return hidden, (*goal_memory, hidden, cell), latent_goal


def _amplified(lstm: nn.LSTMCell) -> nn.LSTMCell:
    """With PyTorch's initial weights an input fades to a few percent through two LSTMs and the
    bottleneck, and the policy settles on ignoring the instruction before it learns to read it.
    """
    nn.init.normal_(lstm.weight_ih, std=1.7 / lstm.input_size**0.5)
    return lstm
