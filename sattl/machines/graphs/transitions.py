"""Which edge each label takes, and how far that leaves each state from some others."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sattl.logic.labels import Label
from sattl.machines.graphs.kernel import UNREACHABLE, shorten

Ints = NDArray[np.int32]


class Transitions(NamedTuple):
    """A reference r is test r if r >= 0, and otherwise edge ~r. A test refers only to earlier ones."""

    atoms: tuple[str, ...]
    tests: Ints  # rows of (atom, reference if false, reference if true)
    roots: Ints  # per state, a reference
    targets: Ints  # per edge, a state

    def distances(self, goals: NDArray[np.bool_], labels: Iterable[Label] | None) -> Ints:
        """Per state, the steps to a goal by `labels`, or by any labels; `UNREACHABLE` where none lead there."""
        if labels is not None:
            distinct = {label & set(self.atoms) for label in labels}
            return steps_to(goals, np.column_stack([self._successors(label) for label in distinct]))
        distances = np.where(goals, 0, UNREACHABLE).astype(np.int32)
        shorten(self.tests, self.roots, self.targets, distances)
        return distances

    def _successors(self, label: Label) -> Ints:
        branches = np.array([1 + (atom in label) for atom in self.atoms], np.intp)
        references = self.roots.copy()
        while len(tests := references[inner := references >= 0]):
            references[inner] = self.tests[tests, branches[self.tests[tests, 0]]]
        return self.targets[~references]


def steps_to(goals: NDArray[np.bool_], successors: NDArray) -> Ints:
    """Per state, the fewest steps to a goal along `successors` [state, label], or `UNREACHABLE`."""
    order = np.argsort(successors, axis=None)
    sources = (order // successors.shape[1]).tolist()  # grouped by the state that they lead to
    bounds = np.searchsorted(successors.ravel()[order], np.arange(len(goals) + 1)).tolist()
    distances, queue = np.where(goals, 0, UNREACHABLE).tolist(), np.flatnonzero(goals).tolist()
    for state in queue:
        for source in sources[bounds[state] : bounds[state + 1]]:
            if distances[source] == UNREACHABLE:
                distances[source] = distances[state] + 1
                queue.append(source)
    return np.array(distances, np.int32)
