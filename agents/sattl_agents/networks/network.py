"""An encoder, a core, and the layers that turn its features into actions and values."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from sattl_agents.networks.actions import ActionLayout
from sattl_agents.networks.cores import Core, Memory
from sattl_agents.networks.encoder import Encoder
from sattl_agents.networks.heads import Head, head_type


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
    """Scores actions, and values states. A subclass says how.

    Its state [batch, state_size] is the previous action and the core's memory. 0 is a fresh one.

    Attributes:
        spaces: the `Spaces` that it was built from.
        policy: the last layer, which gives the scores and turns them into actions.
        discount: that of its training, by which its values are read.
        is_greedy: whether its policy is read off its values, and so repeats their errors.
        lasting: per number of its state, whether that lasts from one task to the next. At first none does, and one
            flag stands for all, which is the faster.
    """

    discount: Tensor
    lasting: Tensor
    is_greedy = False

    def __init__(self, spaces: Any, encoder: Encoder, core: Core, policy: Head | None = None) -> None:
        super().__init__()
        self.spaces = spaces
        self.encoder = encoder
        self.core = core
        self.policy = policy or head_type(spaces.action)(core.outputs, ActionLayout(spaces.action, spaces.action_range))
        self._parts = [self.policy.scores if core.memory_sizes else 0, *core.memory_sizes]
        self.state_size = sum(self._parts)
        self.register_buffer("discount", torch.ones((), dtype=torch.float64), persistent=False)
        self.register_buffer("lasting", torch.tensor([False]), persistent=False)

    @property
    def device(self) -> torch.device:
        """Where its weights are."""
        return self.policy.weight.device

    def forward(self, whole: Tensor, view: Tensor, state: Tensor, core: Callable | None = None) -> Output:
        """From the encoder's entities. `core` stands in for the network's own, to run a faster form of it."""
        raise NotImplementedError

    def fresh_state(self, count: int) -> Tensor:
        """The state of `count` episodes that have just begun."""
        return self.policy.weight.new_zeros(count, self.state_size)

    def keep_memory_across_tasks(self) -> None:
        """From now on, a new task restarts only the memory from which the latent goal is made."""
        action, *memory = self._parts
        self.lasting = self.lasting.new_ones(self.state_size)
        self.lasting[action : action + sum(memory[: self.core.goal_parts])] = False

    def carry(self, state: Tensor, continuing: Tensor, remembering: Tensor) -> Tensor:
        """What is left of a state, given for each episode whether it goes on, and whether with the same task."""
        return state * torch.where(self.lasting, continuing[:, None], remembering[:, None])

    def next_state(self, actions: Tensor, memory: Memory) -> Tensor:
        """The state after these actions. It is a new tensor, which the caller may change in place."""
        return torch.cat([self.policy.as_input(actions), *memory], 1) if memory else self.fresh_state(len(actions))


class ActorCritic(Network):
    """A network whose scores are a policy, and which has a layer of its own for the values."""

    def __init__(self, spaces: Any, encoder: Encoder, core: Core) -> None:
        super().__init__(spaces, encoder, core)
        self.value = nn.Linear(core.outputs, 1)

    def forward(self, whole: Tensor, view: Tensor, state: Tensor, core: Callable | None = None) -> Output:
        action, *memory = state.split(self._parts, 1)
        features, memory, latent_goal = (core or self.core)(whole, view, action, memory)
        return Output(self.policy(features), self.value(features)[:, 0], memory, latent_goal)
