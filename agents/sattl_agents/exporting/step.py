"""One step of one episode, in tensors alone: the automaton, the choice of route and the network.

It does what `Follower.act` does with `deterministic=True`, and a test holds the two equal in every world.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from sattl.episodes.actions import usable_guesses
from sattl.routes.roles import Routes
from sattl_agents.exporting.automaton import Automaton
from sattl_agents.exporting.inputs import Inputs
from sattl_agents.networks.actions import ActionLayout
from sattl_agents.networks.network import Network
from sattl_agents.route_choice import NO_ROUTE, Offers, best_routes
from sattl_agents.spaces.interface import UNTOLD

_OWN_NUMBERS = 5  # of a state, before the network's


class PolicyStep(nn.Module):
    """Takes the parts of an observation, a label and a state, none of which has a batch axis.

    A state has: whether the episode has begun, the automaton's state, whether there was a violation, the route and the
    guess of the last action, and then the network's own state.

    Args:
        routes: for a follower, those of each state. Any other agent has one task in each, and its action has its guess.
        guesses: how many guesses the network's actions have room for.
    """

    def __init__(
        self, network: Network, automaton: Automaton, inputs: Inputs, routes: Sequence[Routes] = (), guesses: int = 0
    ) -> None:
        super().__init__()
        self.network = network
        self.inputs = inputs
        self.state_size = _OWN_NUMBERS + network.state_size
        self._discount = float(network.discount)
        self._actions = _Actions(network.policy.layout, guesses)
        self._holds = _table([[atom in label for atom in automaton.atoms] for label in automaton.labels], bool)
        self._steps = _table(np.stack(automaton[2:], -1), np.int32)
        self._is_follower = bool(routes)
        offers = np.array(Offers.of(routes)) if routes else np.ones((1, len(self._steps), 1))
        self._offers = _table(offers, np.float32)
        self._tasks = _table(offers[0].cumsum().reshape(offers[0].shape) - 1, np.int64)  # padding repeats the last
        self._guesses = _table([own.one(route).guess for own in routes for route in range(len(own.rest))], np.int64)

    def forward(self, *given: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The action, the next state, and whether the formula is finished and whether it has failed."""
        *parts, label, state = given
        has_begun, here, was_broken, route, guess = state[:_OWN_NUMBERS, None].long()
        is_step = has_begun > 0

        column = self._column_of(label)
        after, *flags = self._steps[here, usable_guesses(guess, self._steps.shape[1] - 1), column].T
        begins_task, finished, broken = (is_step & (flag > 0) for flag in flags)
        here = torch.where(is_step, after.long(), here)
        broken = broken | (was_broken > 0)

        memory = state[None, _OWN_NUMBERS:]
        if self.network.spaces.restarts_memory:
            memory = self.network.carry(memory, torch.ones(1), (~begins_task).float())
        tasks = self._tasks[here][0]
        observation = dict(zip(self.inputs.shapes, parts, strict=True))
        entities = self.inputs(observation, tasks, torch.where(begins_task, column, UNTOLD))
        output = self.network(*entities, memory.expand(len(tasks), -1))
        if self._is_follower:
            is_offered, *counts = self._offers[:, here]
            offers = Offers(is_offered > 0, *counts)
            followed = torch.where(is_step & ~begins_task, route, NO_ROUTE)
            route = best_routes(output.values[None], offers, followed, self.network.spaces.rewards, self._discount)
            output = output.take(route)

        likeliest = self.network.policy.likeliest(output.scores)
        action, guess = self._actions(likeliest)
        if self._is_follower:
            guess = self._guesses[tasks[route]]
        own = [torch.ones_like(here), here, broken, route, guess]
        remembered = self.network.next_state(likeliest, output.memory)[0]
        return action, torch.cat([*(one.float() for one in own), remembered]), (finished & ~broken)[0], broken[0]

    def _column_of(self, label: Tensor) -> Tensor:
        """A label's place among the automaton's, or the place after the last."""
        differences = (self._holds != (label > 0.5)).float().sum(1)
        return torch.cat([differences, torch.zeros(1)]).argmin(0, keepdim=True)


class _Actions(nn.Module):
    """`ActionLayout.to_env` and then `GuessingActions.split`, for one action."""

    def __init__(self, layout: ActionLayout, guesses: int) -> None:
        super().__init__()
        self._space: Any = layout.space
        self._guesses = guesses
        self._columns = _table(layout.columns, np.int64)
        self._is_whole = _table(layout.is_whole, bool)
        self._affine = _table([layout.offsets, layout.scales, layout.low, layout.high], np.float64)
        self._is_integral = bool(layout.is_whole.all())

    def forward(self, likeliest: Tensor) -> tuple[Tensor, Tensor]:
        """The environment's own action, and the guess. That of a `Tuple` or a `Dict` is a row of its parts' numbers."""
        offsets, scales, low, high = self._affine
        numbers = offsets + scales * likeliest.flatten()[self._columns]
        numbers = torch.where(self._is_whole, numbers.round(), numbers).maximum(low).minimum(high)
        numbers = numbers.long() if self._is_integral else numbers.float()
        space = self._space
        if not self._guesses:
            return numbers if space.shape is None else numbers.reshape(space.shape), torch.zeros(1)
        if isinstance(space, spaces.Discrete):
            own = int(space.n) // (1 + self._guesses)
            guess = (numbers - int(space.start)) // own
            return (numbers - own * guess)[0], guess
        if isinstance(space, spaces.Box):
            return numbers[: -self._guesses], torch.cat([torch.zeros(1), numbers[-self._guesses :]]).argmax(0, True)
        return numbers[:-1], numbers[-1:]


def _table(values: Any, dtype: type) -> Tensor:
    """A constant of a module. The exporter finds only those that are buffers."""
    return nn.Buffer(torch.tensor(np.array(values, dtype)))
