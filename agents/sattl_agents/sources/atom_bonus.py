"""A bonus for coming nearer to a goal's atoms, which leads a follower to labels that it has seldom seen."""

import numpy as np
from numpy.typing import NDArray

from sattl.routes.roles import Role
from sattl_agents.encoders.foresight import without_tasks
from sattl_agents.networks.encoder import Rows
from sattl_agents.sources.bonuses import Bonus, sampled_values
from sattl_agents.spaces.routes import RouteSpaces
from sattl_envs.batch import Batch, Transition

_TIGHTEST = 0.05  # the least variance of a number where an atom holds, as a share of its variance everywhere
_FURTHEST = 2.0  # in atoms. A number that has hardly varied so far would count without bound.
_PRIOR = 20  # steps, for which an atom is taken to look like anywhere else


class AtomBonus(Bonus):
    """Pays `weight` for each atom by which a step comes nearer to a goal of the present task, and charges likewise.

    So each part of a conjunction is rewarded by itself, long before all of them hold together. An atom that is still
    missing counts by how unlike the observation is to those in which it has held. That is a distance from their mean,
    in which a number weighs more the less it varied among them. A few chance visits are enough to point the way.

    Args:
        gone_by: as for `fading`.
    """

    def __init__(self, batch: Batch, spaces: RouteSpaces, weight: float, gone_by: float) -> None:
        self._batch = batch
        self._spaces = spaces
        self._holds = spaces.alphabet.holds.astype(np.float64)
        self._keys = list(without_tasks(spaces.observation))
        self._weight = weight
        self._gone_by = gone_by
        size = self._numbers(np.zeros(1, spaces.layout.dtype)).shape[1]
        self._moments = np.zeros((3, self._holds.shape[1] + 1, size))  # per atom, then in all: sums of 1, x and x^2

    def before_step(self) -> None:
        if not self.fading(self._gone_by):
            return
        numbers = self._numbers(self._spaces.pack(self._batch.observe()))
        labels = self._batch.last_labels()
        members = np.column_stack([self._holds[labels], np.ones(len(labels))]).T
        self._moments += members @ np.stack([np.ones_like(numbers), numbers, numbers**2])
        self._goals = self._batch.first_routes(np.arange(len(labels)), 1)[:, 0] == Role.GOAL
        self._before = self._distances(numbers, labels)

    def pay(self, step: Transition) -> NDArray:
        if not (weight := self._weight * self.fading(self._gone_by)):
            return np.zeros(self._batch.count)
        return weight * (self._before - self._distances(self._numbers(step.final_observations), step.labels))

    def arrays(self) -> dict[str, NDArray]:
        return {"atom_moments": self._moments}

    def _distances(self, numbers: NDArray[np.float64], labels: NDArray[np.int64]) -> NDArray[np.float64]:
        """To the nearest goal, in atoms. In a task with no goal, it is 0."""
        held = self._holds[labels]
        to_labels = (self._unlikeness(numbers) * (1 - held)) @ self._holds.T + held @ (1 - self._holds.T)
        return np.where(self._goals.any(1), to_labels.min(1, where=self._goals, initial=np.inf), 0)

    def _unlikeness(self, numbers: NDArray[np.float64]) -> NDArray[np.float64]:
        """[observation, atom]: 0 at the mean of where the atom holds, and 1 for a typical observation."""
        everywhere = self._moments[:, -1:] / self._moments[0, -1]
        counts, sums, squares = self._moments[:, :-1] + _PRIOR * everywhere
        means = sums / counts
        usual = everywhere[2] - everywhere[1] ** 2 + 1e-6
        shares = (squares / counts - means**2) / usual
        weights = ((1 / np.maximum(shares, _TIGHTEST) - 1).clip(0) + 1e-6) / usual

        def squared_distances(first: NDArray, second: NDArray) -> NDArray:
            return second @ weights.T - 2 * first @ (weights * means).T + (weights * means**2).sum(1)

        typical = squared_distances(everywhere[1], everywhere[2]) + 1e-9
        return np.sqrt(squared_distances(numbers, numbers**2).clip(0) / typical).clip(max=_FURTHEST)

    def _numbers(self, rows: Rows) -> NDArray[np.float64]:
        return np.hstack([sampled_values(rows, key) for key in self._keys], dtype=np.float64)
