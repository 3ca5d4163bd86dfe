"""An encoder, a core, and the layers that turn its features into actions and values."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from sattl_agents.networks.cores import Core, Memory
from sattl_agents.networks.encoder import Encoder
from sattl_agents.networks.heads import head_type


class Output(NamedTuple):
    """What a network gives for a batch. `network.policy.distribution(scores)` is the distribution of actions."""

    scores: Tensor
    values: Tensor
    memory: Memory
    latent_goal: Tensor | None

    def take(self, rows: Tensor) -> "Output":
        """The output for some rows of the batch."""
        latent_goal = None if self.latent_goal is None else self.latent_goal[rows]
        return Output(self.scores[rows], self.values[rows], [part[rows] for part in self.memory], latent_goal)


class Network(nn.Module):
    """Scores actions, and values states. A subclass says how it does the latter.

    Its state [batch, state_size] is the previous action and the core's memory. 0 is a fresh one.

    Attributes:
        spaces: the `Spaces` that it was built from.
        policy: the last layer, which gives the scores and turns them into actions.
    """

    def __init__(self, spaces: Any, encoder: Encoder, core: Core) -> None:
        super().__init__()
        self.spaces = spaces
        self.encoder = encoder
        self.core = core
        self.policy = head_type(spaces.action)(core.outputs, spaces.action)
        self._parts = [self.policy.out_features if core.memory_sizes else 0, *core.memory_sizes]
        self.state_size = sum(self._parts)

    @property
    def device(self) -> torch.device:
        """Where its weights are."""
        return self.policy.weight.device

    def forward(self, whole: Tensor, view: Tensor, state: Tensor, core: Callable | None = None) -> Output:
        """From the encoder's entities. `core` stands in for the network's own, to run a faster form of it."""
        action, *memory = state.split(self._parts, 1)
        features, memory, latent_goal = (core or self.core)(whole, view, action, memory)
        scores = self.policy(features)
        return Output(scores, self.values_of(features, scores), memory, latent_goal)

    def values_of(self, features: Tensor, scores: Tensor) -> Tensor:
        """The value of each state of a batch, from the core's features or from the actions' scores."""
        raise NotImplementedError

    def fresh_state(self, count: int) -> Tensor:
        """The state of `count` episodes that have just begun."""
        return self.policy.weight.new_zeros(count, self.state_size)

    def next_state(self, actions: Tensor, memory: Memory) -> Tensor:
        """The state after these actions. It is a new tensor, which the caller may change in place."""
        return torch.cat([self.policy.as_input(actions), *memory], 1) if memory else self.fresh_state(len(actions))


class ActorCritic(Network):
    """A network whose scores are a policy, and which has a layer of its own for the values."""

    def __init__(self, spaces: Any, encoder: Encoder, core: Core) -> None:
        super().__init__(spaces, encoder, core)
        self.value = nn.Linear(core.outputs, 1)

    def values_of(self, features: Tensor, scores: Tensor) -> Tensor:
        return self.value(features)[:, 0]
