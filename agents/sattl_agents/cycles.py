"""Keeps a follower that has no memory from going round in a circle."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray


class Trail:
    """The steps taken in one task, for as long as the episode has looked deterministic.

    In a deterministic world, a way to a goal that comes back to the same observation has gone wrong. Yet an agent
    that has no memory would take it again. So the actions that it took there count against themselves, much as in
    learning real-time search (Korf 1990). Once an action has had two outcomes in one place, coming back proves nothing.
    """

    def __init__(self) -> None:
        self._is_deterministic = True
        self._outcomes: dict[tuple[int, tuple[int, ...]], int] = {}
        self._taken: dict[int, Counter[int]] = {}
        self._last: tuple[int, tuple[int, ...]] | None = None

    def begin_task(self) -> None:
        """The way to the next goal may well lead back."""
        self._taken.clear()
        self._last = None

    def arrive(self, observation: int, repeats: NDArray[np.float32]) -> None:
        """Note where the last step led, as a hash, and fill in how often each option was taken from there."""
        if self._last and self._is_deterministic:
            before, options = self._last
            self._is_deterministic = self._outcomes.setdefault(self._last, observation) == observation
            if (
                observation != before or before in self._taken
            ):  # or it may be crossing a plain, where every place looks the same
                self._taken.setdefault(before, Counter()).update(options)
        self._here = observation
        if self._is_deterministic:
            for option, count in self._taken.get(observation, {}).items():
                repeats[option] = count

    def leave(self, options: tuple[int, ...]) -> None:
        """Note the action that is taken now: the option of each of its choices."""
        self._last = (self._here, options)
