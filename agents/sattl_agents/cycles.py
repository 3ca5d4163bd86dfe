"""Keeps a follower that has no memory from going round in a circle, or from hovering in one place."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

Options = tuple[int, ...]  # of an action: the number of the score of each of its choices

_STUCK = 3  # steps in a row that change nothing
_WIDEST_PLAIN = 20  # steps for which an agent may be moving although all that it sees stays the same
_PROGRESS = 1.1  # the ratio by which a value must pass the best so far
_GRACE = 1.5  # horizons without progress, after which a follower grows restless
_HEATING = 4.0  # what each further horizon adds to its temperature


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
        self._idle = 0

    @property
    def is_stuck(self) -> bool:
        """Whether its last few steps have changed nothing, in a world where the same step would not do better."""
        return self._is_deterministic and self._idle >= _STUCK

    def arrive(self, observation: int, costs: NDArray[np.float32]) -> None:
        """Note where the last step led, and fill in what each option costs there."""
        self._here = observation
        if self._last and self._is_deterministic:
            before, options = self._last
            self._idle = self._idle + 1 if observation == before else 0
            self._is_deterministic = self._outcomes.setdefault(self._last, observation) == observation
            may_be_on_a_plain = 0 < self._idle < _WIDEST_PLAIN and before not in self._tried
            if not may_be_on_a_plain:
                self._tried.setdefault(before, set()).add(options)
                self._visits[observation] += 1
        for options in self._tried.get(observation, ()) if self._is_deterministic else ():
            for option in options:
                costs[option] = max(costs[option], self._visits[self._outcomes[observation, options]])

    def leave(self, options: Options) -> None:
        """Note the action that is taken now."""
        self._last = (self._here, options)


class Stalls:
    """For each episode of a batch, how long its value has not risen in the present task.

    Where actions are amounts, no observation comes twice. But a value that promises the goal within a horizon, and
    then stands still for longer, is wrong. It would hold the agent before a narrow passage until time was up.
    """

    def __init__(self, count: int) -> None:
        self._best = np.zeros(count)
        self._waited = np.zeros(count)

    def begin_tasks(self, which: NDArray[np.bool_]) -> None:
        """Start afresh in the marked episodes."""
        self._best[which] = self._waited[which] = 0

    def temperatures(self, envs: NDArray[np.intp], values: NDArray, discount: float) -> NDArray[np.float32]:
        """Note some episodes' values, and give what to divide their scores by. That is 1 unless they have stalled."""
        has_risen = values > _PROGRESS * self._best[envs]
        self._best[envs[has_risen]] = values[has_risen]
        self._waited[envs] = np.where(has_risen, 0, self._waited[envs] + 1)
        return (1 + _HEATING * (self._waited[envs] * (1 - discount) - _GRACE).clip(0)).astype(np.float32)
