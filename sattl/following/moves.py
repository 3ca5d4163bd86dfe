"""The steps of a machine that break nothing, as a minimal graph over a world's labels."""

import numpy as np
from numpy.typing import NDArray

from sattl.machines.graphs.kernel import UNREACHABLE
from sattl.machines.graphs.transitions import steps_to
from sattl.machines.table import Table

DONE, DEAD = 0, 1  # the nodes of finished runs, and of those that can no longer finish cleanly
_MOST_ROUNDS = 64  # of refinement. Past that, states are left unmerged, which only splits some goals in two.


class Moves:
    """Nodes are classes of the table's rows.

    Attributes:
        node_of: per row of the table.
        target: [node, label].
        lasting: [node, label]: whether the run is finished if time runs out on this step, and not otherwise.
        distance: per node, the fewest tasks to finish. Holding out until time is up is one.
    """

    def __init__(self, table: Table) -> None:
        broken = table.violation | table.failed
        target = np.select([broken[:, 0], table.finished[:, 0]], [DEAD, DONE], table.successor[:, 0] + 2)
        lasting = table.finished[:, 1] & ~broken[:, 1] & (target > DEAD)
        target = np.vstack([np.indices((2, target.shape[1]))[0], target])
        lasting = np.pad(lasting, [(2, 0), (0, 0)])
        over = table.finished[:, 0, 0] & (table.successor[:, 0, 0] == np.arange(len(table.states)))
        distance = steps_to(np.arange(len(target)) == DONE, np.hstack([target, np.where(lasting, DONE, DEAD)]))

        nodes = _classes(target, lasting, distance)
        members = np.unique(nodes, return_index=True)[1]
        self.node_of, self.target = np.where(over, DONE, nodes[2:]), nodes[target[members]]
        self.lasting, self.distance = lasting[members], distance[members]
        self._included: set[tuple[int, int]] = set()

    def is_no_better(self, node: int, other: int) -> bool:
        """Whether all that finishes from `node` finishes from `other` too."""
        pairs, seen = [(node, other)], {(node, other)}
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


def _classes(target: NDArray, lasting: NDArray[np.bool_], distance: NDArray) -> NDArray[np.intp]:
    """Moore's refinement, from the classes of equal distance. `DONE` and `DEAD` keep their numbers."""
    hopeless = distance == UNREACHABLE
    start = np.where(hopeless, DEAD, distance + (distance > 0))
    classes = np.unique(np.column_stack([start, lasting]), axis=0, return_inverse=True)[1]
    for _ in range(_MOST_ROUNDS):
        finer = np.unique(np.column_stack([classes, classes[target]]), axis=0, return_inverse=True)[1]
        if finer.max() == classes.max():
            return classes
        classes = finer
    return np.unique(np.where(hopeless, DEAD, np.arange(len(target))), return_inverse=True)[1]
