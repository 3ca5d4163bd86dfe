"""What one step did to each episode of a batch, and the keys under which an `info` reports it."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from sattl.episodes.seeds import Mask


@dataclass
class Scores:
    """An episode that stands still is paid 0 and ends nothing, but keeps its verdict and its counts."""

    rewards: NDArray[np.float64]
    terminated: Mask  # the world has ended the episode, or the task is finished or has failed
    truncated: Mask  # time is up
    finished: Mask
    failed: Mask
    violation: Mask  # at this step
    accepting: Mask
    progressed: Mask  # the episode goes on, and a new task begins in it
    violations: NDArray[np.int64]  # so far in the episode
    completed: NDArray[np.int64]  # likewise: the steps that reached a goal, were accepting, or came nearer to finishing

    @classmethod
    def blank(cls, count: int) -> Self:
        """The scores of episodes that have just begun."""
        return cls(np.zeros(count), *np.zeros((7, count), bool), *np.zeros((2, count), np.int64))

    @property
    def ended(self) -> Mask:
        """Which episodes this step has ended."""
        return self.terminated | self.truncated

    @property
    def remembering(self) -> Mask:
        """Which episodes go on with the same task."""
        return ~(self.terminated | self.truncated | self.progressed)

    @property
    def clean(self) -> Mask:
        """Which episodes are a success: finished, with no violation."""
        return self.finished & (self.violations == 0)

    def where(self, mask: Mask, others: "Scores") -> "Scores":
        """These scores for the marked episodes, and `others` for the rest."""
        return Scores(*(np.where(mask, getattr(self, name), getattr(others, name)) for name in Scores.__match_args__))


def standard_info(
    label: Any, finished: Any, failed: Any, violations: Any, violation: Any, accepting: Any, task: Any
) -> dict[str, Any]:
    """The entries that every world and both wrappers put in `info`. It takes one episode's values, or arrays."""
    return {
        "propositions": label,
        "finished": finished,
        "failed": failed,
        "violations": violations,
        "cost": 1.0 * violation,
        "accepting": accepting,
        "task": task,
    }
