"""Counts how often observations like each one were seen, so that training can pay for rare ones."""

import numpy as np
from numpy.typing import NDArray

from sattl_agents.spaces import Rows

_BITS = 20  # of the hash under which an observation is counted
_MOST_VALUES = 256  # that are read from one key; a picture is sampled evenly
_BINS_PER_DEVIATION = 2


class Novelty:
    """Whole numbers are told apart exactly, and others to half of their running standard deviation."""

    def __init__(self) -> None:
        self._counts = np.zeros(1 << _BITS, np.int64)
        self._moments: dict[str, NDArray[np.float64]] = {}  # per key: sums of 1, of the values and of their squares
        self._multipliers = np.random.default_rng(0).integers(2**63, size=_MOST_VALUES + 1, dtype=np.uint64) | 1

    def __call__(self, rows: Rows) -> NDArray[np.float64]:
        """Counts the rows, and gives 1 / sqrt(count) for each."""
        hashes = np.zeros(len(rows), np.uint64)
        for key in rows.dtype.names or ():
            values = rows[key].reshape(len(rows), -1)
            values = values[:, :: -(-values.shape[1] // _MOST_VALUES)]
            whole = (self._bin(key, values) if values.dtype.kind == "f" else values).astype(np.int64)
            hashes = hashes * self._multipliers[-1] + whole.view(np.uint64) @ self._multipliers[: whole.shape[1]]
        slots = hashes >> 64 - _BITS
        np.add.at(self._counts, slots, 1)
        return self._counts[slots] ** -0.5

    def _bin(self, key: str, values: NDArray) -> NDArray[np.float64]:
        powers = (values.astype(np.float64) ** np.arange(3)[:, None, None]).sum(1)
        count, total, squares = self._moments[key] = self._moments.get(key, 0) + powers
        deviation = np.sqrt(np.maximum(squares / count - (total / count) ** 2, 1e-12))
        return np.floor(_BINS_PER_DEVIATION * (values - total / count) / deviation)
