"""The standard and the latent-goal configuration with no memory: a ReLU layer stands where each LSTM would."""

import torch
from torch import Tensor, nn

from sattl_agents.networks.cores import Core, CoreOutput, Memory
from sattl_agents.networks.entities import CentralModule
from sattl_agents.settings.network import NetworkSettings


class FeedForward(Core):
    def __init__(self, module: CentralModule, settings: NetworkSettings) -> None:
        super().__init__()
        self.module, self.layer, self.outputs = module, nn.Linear(module.outputs, settings.memory), settings.memory

    def forward(self, whole: Tensor, view: Tensor, action: Tensor, memory: Memory) -> CoreOutput:
        return self.layer(self.module(whole)).relu(), memory, None


class FeedForwardLatentGoal(Core):
    def __init__(self, goal: CentralModule, state: CentralModule, settings: NetworkSettings) -> None:
        super().__init__()
        self.goal, self.bottleneck = FeedForward(goal, settings), nn.Linear(settings.memory, settings.bottleneck)
        self.state, self.state_sees_task = state, settings.state_sees_task
        self.layer, self.outputs = nn.Linear(state.outputs + settings.bottleneck, settings.memory), settings.memory
        for layer in (self.goal.layer, self.bottleneck):  # so that the task does not fade on its longer way
            nn.init.kaiming_normal_(layer.weight)

    def forward(self, whole: Tensor, view: Tensor, action: Tensor, memory: Memory) -> CoreOutput:
        latent_goal = self.bottleneck(self.goal(whole, view, action, memory)[0])
        latent_state = self.state(whole if self.state_sees_task else view)
        return self.layer(torch.cat([latent_state, latent_goal], 1)).relu(), memory, latent_goal
