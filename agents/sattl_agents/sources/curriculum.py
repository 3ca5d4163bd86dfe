"""A curriculum for followers, which finds rare labels by practising those that are just within reach."""

import numpy as np
from numpy.typing import NDArray

from sattl.routes.roles import Role, Windows

CANDIDATES = 8  # routes, among which an episode's is chosen
_MEMORY = 200  # tasks, for each label
_LEAST_WEIGHT = 0.01  # of a route that always succeeds or never does. The most is a quarter more.


class Curriculum:
    """Prefers routes whose hardest task succeeds about half of the time (Florensa et al. 2018).

    A task is as easy as the easiest of its goals. So a label that is never reached costs few steps at first. It is
    reached by chance on the way to labels like it, and is then practised until it is no longer rare.

    Attributes:
        tallies: per label, the recent tasks in which it was reached, and those in which it was reached or missed.
    """

    def __init__(self, labels: int) -> None:
        self.tallies = np.repeat([[1.0], [2.0]], labels, 1)

    def choose(self, candidates: Windows, uniform: NDArray[np.float64]) -> NDArray[np.intp]:
        """For each episode, one of its routes [episode, candidate, task, label], given a number from 0 to 1."""
        goals = candidates == Role.GOAL
        chances = np.where(goals.any(3), (goals * self._chances).max(3), 1).min(2)
        totals = (chances * (1 - chances) + _LEAST_WEIGHT).cumsum(1)
        return (totals < uniform[:, None] * totals[:, -1:]).sum(1)

    def reach(self, labels: NDArray[np.int64]) -> None:
        """Note some tasks that were completed, by the labels that did so."""
        self._add(np.bincount(labels, minlength=self.tallies.shape[1]), is_success=True)

    def miss(self, tasks: Windows) -> None:
        """Note some tasks [task, label] that were not completed. Each counts against its easiest goal."""
        chances = (tasks == Role.GOAL) * self._chances
        easiest = chances[chances.any(1)].argmax(1)
        self._add(np.bincount(easiest, minlength=self.tallies.shape[1]), is_success=False)

    @property
    def _chances(self) -> NDArray[np.float64]:
        return self.tallies[0] / self.tallies[1]

    def _add(self, counts: NDArray[np.intp], is_success: bool) -> None:
        self.tallies += [counts * is_success, counts]
        self.tallies *= np.minimum(_MEMORY / self.tallies[1], 1)
