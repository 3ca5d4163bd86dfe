"""Keeps a follower that has no memory from going round in a circle."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

Options = tuple[int, ...]  # of an action: the number of the score of each of its choices


class Trail:
    """The steps taken in one task, for as long as the episode has looked deterministic.

    In a deterministic world, a way to a goal that comes back to the same observation has gone wrong. Yet an agent
    that has no memory would take it again. So an action that it has tried there costs as much as the place that it
    led to has been visited, as in real-time search by node counting (Pirzadeh and Snyder 1990). Once an action has had
    two outcomes in one place, coming back proves nothing. Observations are given as hashes.
    """

    def __init__(self) -> None:
        self._is_deterministic = True
        self._outcomes: dict[tuple[int, Options], int] = {}
        self.begin_task()

    def begin_task(self) -> None:
        """Forget the visits, since the way to the next goal may well lead back."""
        self._visits: Counter[int] = Counter()
        self._tried: dict[int, set[Options]] = {}
        self._last: tuple[int, Options] | None = None

    def arrive(self, observation: int, costs: NDArray[np.float32]) -> None:
        """Note where the last step led, and fill in what each option costs there."""
        self._here = observation
        if self._last and self._is_deterministic:
            before, options = self._last
            self._is_deterministic = self._outcomes.setdefault(self._last, observation) == observation
            if observation != before or before in self._tried:  # or it may be crossing a plain that looks all the same
                self._tried.setdefault(before, set()).add(options)
                self._visits[observation] += 1
        for options in self._tried.get(observation, ()) if self._is_deterministic else ():
            for option in options:
                costs[option] = max(costs[option], self._visits[self._outcomes[observation, options]])

    def leave(self, options: Options) -> None:
        """Note the action that is taken now."""
        self._last = (self._here, options)
