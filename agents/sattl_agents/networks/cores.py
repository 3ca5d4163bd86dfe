"""The standard and the latent-goal configuration, over any central modules, each with a memory or without."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from sattl_agents.networks.entities import CentralModule
from sattl_agents.settings.network import NetworkSettings

Memory = Sequence[Tensor]  # parts [batch, size]
CoreOutput = tuple[Tensor, Memory, Tensor | None]


class Core(nn.Module):
    """All of a network between the encoder and the output layers.

    Attributes:
        outputs: how many features it gives.
        memory_sizes: the size of each part of its memory.
        goal_parts: how many of those, from the first, serve only the latent goal.
    """

    outputs: int
    memory_sizes: tuple[int, ...] = ()
    goal_parts = 0

    def forward(self, whole: Tensor, view: Tensor, action: Tensor, memory: Memory) -> CoreOutput:
        """The features to act on, the new memory, and the latent goal if there is one. `action` is the previous one."""
        raise NotImplementedError


class Standard(Core):
    """A central module, and then an LSTM that also reads the previous action."""

    def __init__(self, module: CentralModule, actions: int, settings: NetworkSettings) -> None:
        super().__init__()
        self.module = module
        self.lstm = _amplified(nn.LSTMCell(module.outputs + actions, settings.memory))
        self.outputs = settings.memory
        self.memory_sizes = (settings.memory,) * 2

    def forward(self, whole: Tensor, view: Tensor, action: Tensor, memory: Memory) -> CoreOutput:
        hidden, cell = self.lstm(torch.cat([self.module(whole), action], 1), tuple(memory))
        return hidden, (hidden, cell), None


class Bottleneck(nn.Linear):
    """The layer that makes the latent goal."""

    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__(settings.memory, settings.bottleneck)
        self.has_relu = settings.bottleneck_relu

    def forward(self, features: Tensor) -> Tensor:
        latent_goal = super().forward(features)
        return latent_goal.relu() if self.has_relu else latent_goal


class LatentGoal(Core):
    """The instruction reaches the policy only through a bottleneck, L_g. The rest comes from L_s."""

    goal_parts = 2

    def __init__(self, goal: CentralModule, state: CentralModule, actions: int, settings: NetworkSettings) -> None:
        super().__init__()
        self.goal = Standard(goal, actions, settings)
        self.bottleneck = Bottleneck(settings)
        nn.init.normal_(self.bottleneck.weight, std=2.3 / settings.memory**0.5)
        self.state = state
        self.state_sees_task = settings.state_sees_task
        self.lstm = _amplified(nn.LSTMCell(state.outputs + settings.bottleneck + actions, settings.memory))
        self.outputs = settings.memory
        self.memory_sizes = (settings.memory,) * 4

    def forward(self, whole: Tensor, view: Tensor, action: Tensor, memory: Memory) -> CoreOutput:
        features, goal_memory, _ = self.goal(whole, view, action, memory[:2])
        latent_goal = self.bottleneck(features)
        latent_state = self.state(whole if self.state_sees_task else view)
        hidden, cell = self.lstm(torch.cat([latent_state, latent_goal, action], 1), tuple(memory[2:]))
        return hidden, (*goal_memory, hidden, cell), latent_goal


class FeedForward(Core):
    """`Standard` with no memory: a ReLU layer stands where the LSTM would."""

    def __init__(self, module: CentralModule, settings: NetworkSettings) -> None:
        super().__init__()
        self.module = module
        self.layer = nn.Linear(module.outputs, settings.memory)
        self.outputs = settings.memory

    def forward(self, whole: Tensor, view: Tensor, action: Tensor, memory: Memory) -> CoreOutput:
        return self.layer(self.module(whole)).relu(), memory, None


class FeedForwardLatentGoal(Core):
    """`LatentGoal` with no memory: a ReLU layer stands where each LSTM would."""

    def __init__(self, goal: CentralModule, state: CentralModule, settings: NetworkSettings) -> None:
        super().__init__()
        self.goal = FeedForward(goal, settings)
        self.bottleneck = Bottleneck(settings)
        self.state = state
        self.state_sees_task = settings.state_sees_task
        self.layer = nn.Linear(state.outputs + settings.bottleneck, settings.memory)
        self.outputs = settings.memory
        for layer in (self.goal.layer, self.bottleneck):  # so that the task does not fade on its longer way
            nn.init.kaiming_normal_(layer.weight)

    def forward(self, whole: Tensor, view: Tensor, action: Tensor, memory: Memory) -> CoreOutput:
        latent_goal = self.bottleneck(self.goal(whole, view, action, memory)[0])
        latent_state = self.state(whole if self.state_sees_task else view)
        return self.layer(torch.cat([latent_state, latent_goal], 1)).relu(), memory, latent_goal


def _amplified(lstm: nn.LSTMCell) -> nn.LSTMCell:
    """The LSTM, with larger input weights.

    With PyTorch's, an input fades to a few percent through two LSTMs and the bottleneck, and the policy settles on
    ignoring the instruction before it learns to read it.
    """
    nn.init.normal_(lstm.weight_ih, std=1.7 / lstm.input_size**0.5)
    return lstm
