"""Counts the cells that come into view for the first time, so that training can pay for searching."""

import numpy as np
from numpy.typing import NDArray

from sattl_envs.engine.simulator import Simulator


class Curiosity:
    """The agent is never shown this record of what it has seen. It must keep its own."""

    def __init__(self, simulator: Simulator) -> None:
        self.simulator = simulator
        self.seen = np.zeros(simulator.grids.shape, bool)
        self.discoveries(np.zeros(simulator.count, bool))

    def discoveries(self, remembering: NDArray[np.bool_]) -> NDArray[np.int64]:
        """After a step, the new cells within the wall. Where a task has just begun, the record restarts at no gain."""
        self.seen[~remembering] = False
        cells, inside = self.simulator.cells_in_view()
        rows = np.arange(len(cells))[:, None]
        new = inside & ~self.seen[rows, cells]
        self.seen[rows, cells] = True
        return new.sum(1) * remembering
