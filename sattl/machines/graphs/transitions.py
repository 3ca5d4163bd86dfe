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
        distances = np.where(goals, 0, UNREACHABLE).astype(np.int32)
        if labels is None:
            shorten(self.tests, self.roots, self.targets, distances)
            return distances
        successors = np.array([self._successors(label) for label in {label & set(self.atoms) for label in labels}])
        while ((shorter := 1 + distances[successors].min(0)) < distances).any():
            distances = np.minimum(distances, shorter)
        return distances

    def _successors(self, label: Label) -> Ints:
        branches = np.array([1 + (atom in label) for atom in self.atoms], np.intp)
        references = self.roots.copy()
        while len(tests := references[inner := references >= 0]):
            references[inner] = self.tests[tests, branches[self.tests[tests, 0]]]
        return self.targets[~references]
