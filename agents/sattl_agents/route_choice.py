"""Which of a formula's routes a follower takes: that which its critic values most.

DeepLTL (Jackermeier and Abate 2025) also picks a sequence of reach-avoid tasks by its value.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sattl.machines.rewards import Rewards
from sattl.routes.roles import Role, Routes, Windows

NO_ROUTE = -1
_TIE = 1e-3  # routes whose scores differ by less than this share are equal. So rounding errors never decide.


class Offers(NamedTuple):
    """The routes among which each of some episodes chooses, as tensors [episode, route] padded to one width."""

    is_offered: Tensor  # false in the padding
    shown: Tensor  # how many goals are in the window, and at least 1
    unseen: Tensor  # how many tasks lie past it
    precedence: Tensor  # of equally good routes, the one with the least is taken

    @classmethod
    def of(cls, routes: Sequence[Routes]) -> Self:
        """The offers for each episode's routes."""
        counts = np.array([len(one.rest) for one in routes])
        is_offered = np.arange(counts.max()) < counts[:, None]
        tasks = np.concatenate([one.tasks for one in routes])
        rest = np.concatenate([one.rest for one in routes])
        guesses = np.concatenate([np.zeros_like(one.rest) if one.guesses is None else one.guesses for one in routes])
        columns = np.ones((3, *is_offered.shape), np.float32)
        columns[:, is_offered] = (tasks == Role.GOAL).any(2).sum(1).clip(1), rest, _precedence(tasks, rest, guesses)
        return cls(*map(torch.from_numpy, (is_offered, *columns)))

    def padded(self, values: Tensor) -> Tensor:
        """[episode, route], from a value for every route of every episode in turn."""
        return torch.zeros_like(self.shown).masked_scatter(self.is_offered, values.to(self.shown))


def _precedence(tasks: Windows, rest: NDArray[np.int64], guesses: NDArray[np.int64]) -> NDArray[np.intp]:
    """Each route's rank: the shortest first, then those that begin with a jump, and then by their tasks.

    It does not depend on the order in which the routes are listed, which differs between a grid world and a `Guide`.
    """
    lengths = tasks.any(2).sum(1) + rest
    return np.lexsort([*tasks.reshape(len(tasks), -1).T, guesses == 0, lengths]).argsort()


def best_routes(values: Tensor, offers: Offers, followed: Tensor, rewards: Rewards, discount: float) -> Tensor:
    """Per episode, the number of the route to follow.

    Args:
        values: [episode, route]: the critic's.
        followed: per episode, the route of its last step, or `NO_ROUTE`.
        rewards, discount: those of the critic's training.
    """
    # A route's worth is its value, scaled to be 1 for finishing at once and 0 for never.
    never = rewards.step / max(1 - discount, 0.01)
    goals_paid = offers.shown if rewards.subgoal is None else 1
    worths = (values - never) / (rewards.goal - never) / goals_paid

    # Each task past the window multiplies that by what a task is worth on average, in that episode's routes.
    per_task = worths.clamp(0.01, 1.0) ** (1 / offers.shown) * offers.is_offered
    usual = per_task.sum(1, keepdim=True) / offers.is_offered.sum(1, keepdim=True)
    scores = torch.where(worths > 0, worths * usual**offers.unseen, worths)

    # The route being followed counts as a step nearer, or the critic's errors could lead to and fro for ever.
    is_followed = torch.arange(scores.shape[1]) == followed[:, None]
    scores = (scores + is_followed * scores.abs() * (1 - discount)).masked_fill(~offers.is_offered, -torch.inf)
    best = scores.amax(1, keepdim=True)
    return offers.precedence.masked_fill(scores < best - _TIE * best.abs(), torch.inf).argmin(1)
