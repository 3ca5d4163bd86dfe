"""The results of training's episodes, for the learning curve."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sattl_envs.batch import Transition

_RESULTS = ("success", "clean_success", "mean_return")


class Tally:
    """Counts each episode in the period in which it began. A period is reported once all of its episodes have ended.

    To count episodes as they end would flatter an agent, since its successes end first.

    Attributes:
        returns: of the episodes under way.
        sums: by period, the number of episodes that have ended, and the sum of each of their results.
    """

    def __init__(self, count: int) -> None:
        self.returns = np.zeros(count)
        self.began = np.zeros(count, np.int64)  # the period of each
        self.period = 0
        self.sums: dict[int, np.ndarray] = {}

    def add(self, history: Transition) -> None:
        """Count the episodes that ended in a rollout, whose arrays are [step, environment]."""
        clean = history.clean
        for time, ended in enumerate(history.ended):
            self.returns += history.rewards[time]
            envs = np.flatnonzero(ended)
            results = np.stack(
                [np.ones(len(envs)), history.finished[time, envs], clean[time, envs], self.returns[envs]]
            )
            for period in set(self.began[envs].tolist()):
                self.sums[period] = self.sums.get(period, 0) + results[:, self.began[envs] == period].sum(1)
            self.returns[envs] = 0
            self.began[envs] = self.period

    def record(self) -> dict[str, Any]:
        """All of it but `returns`, for JSON."""
        sums = [[period, values.tolist()] for period, values in self.sums.items()]
        return {"period": self.period, "began": self.began.tolist(), "sums": sums}

    def restore(self, record: dict[str, Any]) -> None:
        """Go on from what `record` gave."""
        self.period = record["period"]
        self.began[:] = record["began"]
        self.sums = {period: np.array(values) for period, values in record["sums"]}


def close_period(tallies: Sequence[Tally]) -> dict[str, float]:
    """Begin a new period in every tally. Returns the mean results of the periods that are newly complete, if any."""
    oldest = min(tally.began.min() for tally in tallies)
    total = np.zeros(1 + len(_RESULTS))
    for tally in tallies:
        total += sum(tally.sums.pop(period) for period in sorted(tally.sums) if period < oldest)
        tally.period += 1
    return dict(zip(_RESULTS, (total[1:] / total[0]).tolist(), strict=True)) if total[0] else {}
