"""Several decision diagrams, read side by side as one."""

from collections.abc import Callable, Sequence
from itertools import cycle

import numpy as np
from numpy.typing import NDArray

from sattl.dfa.budget import Budget
from sattl.logic.tree import Recursion, unwind

_NO_ATOM = 1 << 31


class JointDiagrams:
    """Builds diagrams that lead from a label to what some others, all together, lead to.

    A reference r is node r if r >= 0, and otherwise leaf ~r, as in a `Graph`.

    Args:
        tables: the nodes of each of the others in turn, or the one table that they share.
        leaf: gives the number of a new leaf, from those of the others' leaves.
        budget: bounds the new nodes.
        first: the number of the first new node.
    """

    def __init__(
        self,
        tables: Sequence[NDArray[np.int32]],
        leaf: Callable[[tuple[int, ...]], int],
        budget: Budget,
        first: int = 0,
    ) -> None:
        self._tables = [table.tolist() for table in tables]
        self._leaf = leaf
        self._budget = budget
        self._first = first
        self._nodes: dict[tuple[int, int, int], int] = {}
        self._known: dict[tuple[int, ...], int] = {}  # by the others' references

    @property
    def nodes(self) -> NDArray[np.int32]:
        """The new nodes so far."""
        return np.array(list(self._nodes), np.int32).reshape(-1, 3)

    def join(self, references: tuple[int, ...]) -> int:
        """The reference to the diagram of these, one from each table."""
        return unwind(self._join(references))

    def _join(self, references: tuple[int, ...]) -> Recursion[int]:
        if references in self._known:
            return self._known[references]
        rows = [table[at] if at >= 0 else (_NO_ATOM, at, at) for table, at in zip(cycle(self._tables), references)]
        atom = min((row[0] for row in rows), default=_NO_ATOM)
        if atom == _NO_ATOM:
            joint = ~self._leaf(tuple(~reference for reference in references))
        else:
            branches = [row[1:] if row[0] == atom else (at, at) for row, at in zip(rows, references, strict=True)]
            if_false, if_true = zip(*branches, strict=True)
            low = yield self._join(if_false)
            high = yield self._join(if_true)
            joint = low if low == high else self._nodes.setdefault((atom, low, high), self._first + len(self._nodes))
        if len(self._known) > self._budget.nodes:
            raise self._budget.exceeded()
        self._known[references] = joint
        return joint
