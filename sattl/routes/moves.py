"""The steps of a machine that break nothing, as a minimal graph over a world's labels."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sattl.machines.graphs.kernel import UNREACHABLE
from sattl.machines.graphs.transitions import steps_to
from sattl.machines.kernel import Ending
from sattl.machines.table import Table

DONE = 0  # the node of finished runs
DEAD = 1  # the node of those that can no longer finish cleanly
LAPS = 5  # the accepting steps that a route through a task over infinite traces looks ahead
_MOST_ROUNDS = 64  # of refinement. Past that, states are left unmerged, which only splits some goals in two.


class Moves:
    """A graph whose nodes are the classes of a table's rows from which the same clean runs finish.

    A task over infinite traces is unrolled: it is finished by `LAPS` accepting steps, or by staying where steps accept.
    The table's rows are those of the first lap.

    Attributes:
        node_of: per row of the table.
        target: [node, label].
        jumps: [node, guess - 1]: the node that a guess leads to, which is the same one if it does nothing.
        lasting: [node, label]: whether holding out is a way to finish, because time's running out on this step would.
        distance: per node, the fewest tasks to finish. Holding out until time is up is one, and a jump is none.
        first_lap: per node, that of the same state in the first lap.
    """

    def __init__(self, table: Table) -> None:
        target, jumps, lasting = _unrolled(table) if table.is_infinite else _finite(table)
        distance = _distances(target, jumps, lasting)
        nodes = _classes(target, jumps, lasting, distance)
        members = np.unique(nodes, return_index=True)[1]
        rows = len(table.states)
        over = table.finished[:, 0, 0] & (table.successor[:, 0, 0] == np.arange(rows))
        self.node_of = np.where(over, DONE, nodes[2 : 2 + rows])
        self.target = nodes[target[members]]
        self.jumps = nodes[jumps[members]]
        self.lasting = lasting[members]
        self.distance = distance[members]
        self.first_lap = np.append([DONE, DEAD], self.node_of[(members[2:] - 2) % rows])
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


def _finite(table: Table) -> tuple[NDArray, NDArray, NDArray[np.bool_]]:
    """`target`, `jumps` and `lasting`, with a node for each row after `DONE` and `DEAD`."""
    broken = table.violation | table.failed
    target = _clean_targets(table)
    at_time_out, on_termination = (
        np.pad(table.finished[:, ending] & ~broken[:, ending] & (target > DEAD), [(2, 0), (0, 0)])
        for ending in (Ending.TRUNCATED, Ending.TERMINATED)
    )
    target = _after_sinks([target])
    jumps = _after_sinks([table.jumps + 2])
    # Where only a time-out would finish the run, something is still owed. To wait for one is the last resort.
    has_no_other_way = _distances(target, jumps, on_termination) == UNREACHABLE
    return target, jumps, np.where(has_no_other_way[:, None], at_time_out, on_termination)


def _unrolled(table: Table) -> tuple[NDArray, NDArray, NDArray[np.bool_]]:
    """The same for a task over infinite traces, with a node for each row in each lap.

    A row is for staying if some label leaves it as it is, and every such label accepts. Its steps end no lap.
    """
    rows = len(table.states)
    target = _clean_targets(table)
    accepting = table.accepting[:, Ending.GOES_ON] & (target > DEAD)
    loops = target == np.arange(rows)[:, None] + 2
    lasting = accepting & (loops.any(1) & ~(loops & ~accepting).any(1))[:, None]
    laps = np.arange(LAPS)[:, None, None] + (accepting & ~lasting)
    targets = np.select([target <= DEAD, laps == LAPS], [target, DONE], target + rows * laps)
    jumps = [table.jumps + 2 + rows * lap for lap in range(LAPS)]
    return _after_sinks(targets), _after_sinks(jumps), np.pad(np.tile(lasting, (LAPS, 1)), [(2, 0), (0, 0)])


def _clean_targets(table: Table) -> NDArray:
    """[row, label]: the node that a step in mid-episode leads to."""
    broken = (table.violation | table.failed)[:, Ending.GOES_ON]
    return np.select([broken, table.finished[:, Ending.GOES_ON]], [DEAD, DONE], table.successor[:, Ending.GOES_ON] + 2)


def _after_sinks(blocks: Sequence[NDArray] | NDArray) -> NDArray:
    """Rows of targets, after those of `DONE` and `DEAD`, which lead to themselves."""
    return np.vstack([np.indices((2, blocks[0].shape[1]))[0], *blocks])


def _distances(target: NDArray, jumps: NDArray, lasting: NDArray[np.bool_]) -> NDArray:
    """Per node, the fewest steps to `DONE`, where holding out on a `lasting` label is one."""
    steps = np.hstack([target, np.where(lasting, DONE, DEAD)])
    return steps_to(np.arange(len(target)) == DONE, np.hstack([steps, *steps[jumps.T]]))


def _classes(target: NDArray, jumps: NDArray, lasting: NDArray[np.bool_], distance: NDArray) -> NDArray[np.intp]:
    """Moore's (1956) partition refinement, from the classes of equal distance. `DONE` and `DEAD` keep their numbers."""
    hopeless = distance == UNREACHABLE
    start = np.where(hopeless, DEAD, distance + (distance > 0))
    # In `F G a`, the same traces finish before `a` as after it. But the task is first to reach it, and then to stay.
    waits = lasting.any(1) & ((target == np.arange(len(target))[:, None]) & ~lasting).any(1)
    classes = np.unique(np.column_stack([start, lasting, waits]), axis=0, return_inverse=True)[1]
    for _ in range(_MOST_ROUNDS):
        finer = np.unique(np.column_stack([classes, classes[target], classes[jumps]]), axis=0, return_inverse=True)[1]
        if finer.max() == classes.max():
            return classes
        classes = finer
    return np.unique(np.where(hopeless, DEAD, np.arange(len(target))), return_inverse=True)[1]
