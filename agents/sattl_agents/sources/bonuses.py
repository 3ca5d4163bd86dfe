"""What training pays on top of a task's rewards. Curves and scores leave it out."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import NDArray

from sattl.episodes.runner import Runner
from sattl_envs.batch import Transition
from sattl_envs.worlds.grid.batch import GridBatch

_HASH_BITS = 20  # under which an observation is counted
_MOST_VALUES = 256  # that are read from one key of an observation
_BINS_PER_DEVIATION = 2


class Bonus(ABC):
    """One bonus, in one batch. `TrainingBatch` calls it round each step.

    Attributes:
        progress: the share of the run's budget that is spent.
    """

    progress = 0.0

    @abstractmethod
    def pay(self, step: Transition) -> NDArray:
        """What a step earns. Any episode that it ended has been followed by the next."""

    def begin(self) -> None:  # noqa: B027
        """Every episode has just begun."""

    def before_step(self) -> None:  # noqa: B027
        """Note what `pay` will compare with."""

    def arrays(self) -> dict[str, NDArray]:
        """What a checkpoint must save and overwrite."""
        return {}

    def fading(self, gone_by: float) -> float:
        """A share that falls from 1 to 0, which it reaches when the share `gone_by` of the budget is spent."""
        return 1 - min(self.progress / gone_by, 1)


class ProgressBonus(Bonus):
    """Pays `weight`, shared out over the way to finishing, whenever an episode comes nearer than it has been.

    Args:
        gone_by: as for `fading`.
        whole_way: the distance over which it is shared out. By default, each episode's own at its start.
    """

    def __init__(self, runner: Runner, weight: float, gone_by: float, whole_way: int | None = None) -> None:
        self._runner = runner
        self._weight = weight
        self._gone_by = gone_by
        self._whole_way = whole_way
        self._at_start = np.zeros(runner.count, np.int64)
        self._nearest = np.zeros(runner.count, np.int64)

    def begin(self) -> None:
        self._restart(np.arange(self._runner.count))

    def pay(self, step: Transition) -> NDArray:
        paid = np.zeros(self._runner.count)
        if not (weight := self._weight * self.fading(self._gone_by)):
            return paid
        moved = np.flatnonzero(step.progressed)
        gained = (self._nearest[moved] - self._distances(moved)).clip(0)
        self._nearest[moved] -= gained
        paid[moved] = weight * gained / (self._whole_way or self._at_start[moved].clip(1))
        self._restart(np.flatnonzero(step.ended))
        return paid

    def arrays(self) -> dict[str, NDArray]:
        return {"at_start": self._at_start, "nearest": self._nearest}

    def _restart(self, runs: NDArray[np.intp]) -> None:
        self._at_start[runs] = self._nearest[runs] = self._distances(runs)

    def _distances(self, runs: NDArray[np.intp]) -> NDArray[np.int64]:
        monitors = map(self._runner.monitors.__getitem__, runs.tolist())
        return np.array([monitor.machine.distance(monitor.state) for monitor in monitors], np.int64)


class FailureRefund(Bonus):
    """Gives back a share of what failing costs, since at full cost from the start an agent learns to stand still.

    Args:
        gone_by: as for `fading`.
    """

    def __init__(self, cost: float, gone_by: float) -> None:
        self._cost = cost
        self._gone_by = gone_by

    def pay(self, step: Transition) -> NDArray:
        was_charged = step.failed & (step.rewards < 0)  # failing to stay is free
        return self._cost * self.fading(self._gone_by) * was_charged


def sampled_values(rows: NDArray, key: str) -> NDArray:
    """[row, value]: those of one key of some observations. A picture's are sampled evenly."""
    values = rows[key].reshape(len(rows), -1)
    return values[:, :: -(-values.shape[1] // _MOST_VALUES)]


class Novelty(Bonus):
    """Pays `weight` over the square root of how often such an observation was seen, falling to 0 over the run.

    That is the count-based bonus of Strehl and Littman (2008), with counts of hashes as in Tang et al. (2017). Whole
    numbers are told apart exactly, and others to half of their running standard deviation.
    """

    def __init__(self, weight: float) -> None:
        self._weight = weight
        self._counts = np.zeros(1 << _HASH_BITS, np.int64)
        self._moments: dict[str, NDArray[np.float64]] = {}  # per key: sums of 1, of the values and of their squares
        self._multipliers = np.random.default_rng(0).integers(2**63, size=_MOST_VALUES + 1, dtype=np.uint64) | 1

    def pay(self, step: Transition) -> NDArray:
        rows = step.observations
        hashes = np.zeros(len(rows), np.uint64)
        for key in rows.dtype.names:
            values = sampled_values(rows, key)
            whole = (self._bin(key, values) if values.dtype.kind == "f" else values).astype(np.int64)
            hashes = hashes * self._multipliers[-1] + whole.view(np.uint64) @ self._multipliers[: whole.shape[1]]
        slots = hashes >> 64 - _HASH_BITS
        np.add.at(self._counts, slots, 1)
        return self._weight * self.fading(1) * self._counts[slots] ** -0.5 * ~step.ended

    def _bin(self, key: str, values: NDArray) -> NDArray[np.float64]:
        powers = (values.astype(np.float64) ** np.arange(3)[:, None, None]).sum(1)
        count, total, squares = self._moments[key] = self._moments.get(key, 0) + powers
        deviation = np.sqrt(np.maximum(squares / count - (total / count) ** 2, 1e-12))
        return np.floor(_BINS_PER_DEVIATION * (values - total / count) / deviation)


class Curiosity(Bonus):
    """In a grid world, pays for each cell within the wall that comes into view for the first time in a task.

    The agent is never shown this record of what it has seen. It must keep its own.
    """

    def __init__(self, batch: GridBatch, weight: float) -> None:
        self._batch = batch
        self._weight = weight
        self._seen = np.zeros(batch.grids.shape, bool)

    def begin(self) -> None:
        self._discover(np.zeros(self._batch.count, bool))

    def pay(self, step: Transition) -> NDArray:
        return self._weight * self._discover(step.remembering)

    def arrays(self) -> dict[str, NDArray]:
        return {"seen": self._seen}

    def _discover(self, remembering: NDArray[np.bool_]) -> NDArray[np.int64]:
        """Where a task has just begun, the record restarts at no gain."""
        self._seen[~remembering] = False
        cells, inside = self._batch.cells_in_view()
        rows = np.arange(len(cells))[:, None]
        new = inside & ~self._seen[rows, cells]
        self._seen[rows, cells] = True
        return new.sum(1) * remembering


class BumpCost(Bonus):
    """In a grid world, charges for walking into a wall."""

    def __init__(self, batch: GridBatch, cost: float) -> None:
        self._batch = batch
        self._cost = cost

    def before_step(self) -> None:
        self._poses = self._batch.poses()

    def pay(self, step: Transition) -> NDArray:
        return -self._cost * ((self._poses == self._batch.poses()) & step.remembering)


class UnpaidTasks(Bonus):
    """In a grid world, SATTL pays for each task and LTLf does not. This pays 1 for each less, and -1 for each more."""

    def __init__(self, batch: GridBatch) -> None:
        self._batch = batch
        self._unpaid = np.zeros(0)  # per state

    def before_step(self) -> None:
        self._before = self._batch.state_rows()

    def pay(self, step: Transition) -> NDArray:
        if len(self._unpaid) < len(self._batch.tables.states):  # a sampler adds shapes
            self._unpaid = np.concatenate([shape.unpaid_tasks for shape in self._batch.shapes])
        return (self._unpaid[self._before] - self._unpaid[self._batch.state_rows()]) * step.progressed
