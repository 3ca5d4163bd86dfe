"""The steps of a machine that break nothing, as a minimal graph over a world's labels."""

import numpy as np
from numpy.typing import NDArray

from sattl.machines.graphs.kernel import UNREACHABLE
from sattl.machines.graphs.transitions import steps_to
from sattl.machines.kernel import Ending
from sattl.machines.table import Table

DONE = 0  # the node of finished runs
DEAD = 1  # the node of those that can no longer finish cleanly
_MOST_ROUNDS = 64  # of refinement. Past that, states are left unmerged, which only splits some goals in two.


class Moves:
    """A graph whose nodes are the classes of a table's rows from which the same clean runs finish.

    Attributes:
        node_of: per row of the table.
        target: [node, label].
        lasting: [node, label]: whether holding out is a way to finish, because time's running out on this step would.
        distance: per node, the fewest tasks to finish. Holding out until time is up is one.
    """

    def __init__(self, table: Table) -> None:
        broken = table.violation | table.failed
        target = np.select([broken[:, 0], table.finished[:, 0]], [DEAD, DONE], table.successor[:, 0] + 2)
        at_time_out, on_termination = (
            np.pad(table.finished[:, ending] & ~broken[:, ending] & (target > DEAD), [(2, 0), (0, 0)])
            for ending in (Ending.TRUNCATED, Ending.TERMINATED)
        )
        target = np.vstack([np.indices((2, target.shape[1]))[0], target])
        over = table.finished[:, 0, 0] & (table.successor[:, 0, 0] == np.arange(len(table.states)))

        # Where only a time-out would finish the run, something is still owed. To wait for one is the last resort.
        has_no_other_way = _distances(target, on_termination) == UNREACHABLE
        lasting = np.where(has_no_other_way[:, None], at_time_out, on_termination)
        distance = _distances(target, lasting)

        nodes = _classes(target, lasting, distance)
        members = np.unique(nodes, return_index=True)[1]
        self.node_of = np.where(over, DONE, nodes[2:])
        self.target = nodes[target[members]]
        self.lasting = lasting[members]
        self.distance = distance[members]
        self._included: set[tuple[int, int]] = set()

    def language_included(self, node: int, other: int) -> bool:
        """Whether every trace that finishes from `node` finishes from `other` too, by a search of their product."""
        pairs = [(node, other)]
        seen = set(pairs)
        for one, two in pairs:
            if one in (two, DEAD) or two == DONE or (one, two) in self._included:
                continue
            ends_sooner = self.lasting[one] & ~self.lasting[two] & (self.target[two] != DONE)
            if self.distance[one] < self.distance[two] or ends_sooner.any():
                return False
            new = set(zip(self.target[one].tolist(), self.target[two].tolist(), strict=True)) - seen
            pairs += new
            seen |= new
        self._included |= seen
        return True


def _distances(target: NDArray, lasting: NDArray[np.bool_]) -> NDArray:
    """Per node, the fewest steps to `DONE`, where holding out on a `lasting` label is one."""
    return steps_to(np.arange(len(target)) == DONE, np.hstack([target, np.where(lasting, DONE, DEAD)]))


def _classes(target: NDArray, lasting: NDArray[np.bool_], distance: NDArray) -> NDArray[np.intp]:
    """Moore's (1956) partition refinement, from the classes of equal distance. `DONE` and `DEAD` keep their numbers."""
    hopeless = distance == UNREACHABLE
    start = np.where(hopeless, DEAD, distance + (distance > 0))
    # In `F G a`, the same traces finish before `a` as after it. But the task is first to reach it, and then to stay.
    waits = lasting.any(1) & ((target == np.arange(len(target))[:, None]) & ~lasting).any(1)
    classes = np.unique(np.column_stack([start, lasting, waits]), axis=0, return_inverse=True)[1]
    for _ in range(_MOST_ROUNDS):
        finer = np.unique(np.column_stack([classes, classes[target]]), axis=0, return_inverse=True)[1]
        if finer.max() == classes.max():
            return classes
        classes = finer
    return np.unique(np.where(hopeless, DEAD, np.arange(len(target))), return_inverse=True)[1]
