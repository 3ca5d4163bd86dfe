"""Which edge each label takes, and how far that leaves each state from some others."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from sattl.dfa.budget import Budget
from sattl.dfa.graph import Graph
from sattl.dfa.joint import JointDiagrams
from sattl.logic.labels import Label
from sattl.machines.graphs.kernel import UNREACHABLE, shorten

Ints = NDArray[np.int32]


class Transitions(NamedTuple):
    """An automaton's edges, with a binary decision diagram for each state that leads from a label to one of them.

    A reference r is test r if r >= 0, and otherwise edge ~r. A test refers only to earlier ones.
    """

    atoms: tuple[str, ...]
    tests: Ints  # rows of (atom, reference if false, reference if true)
    roots: Ints  # per state, a reference
    targets: Ints  # per edge, a state

    @classmethod
    def of_dfa(cls, atoms: tuple[str, ...], graph: Graph) -> Self:
        """A DFA's transitions, in which edge i leads to state i."""
        return cls(atoms, graph.nodes, graph.roots, np.arange(len(graph.roots), dtype=np.int32))

    def distances(self, goals: NDArray[np.bool_], labels: Iterable[Label] | None, jumps: Ints | None = None) -> Ints:
        """Per state, the steps to a goal by `labels`, or by any labels; `UNREACHABLE` where none lead there.

        `goals` marks states. It may be a stack of such masks, and then so is the result. `jumps` are as for
        `GraphMachine`, and each counts as a step.
        """
        distances = np.where(goals, 0, UNREACHABLE).astype(np.int32)
        jumps = np.zeros((len(self.roots), 0), np.int32) if jumps is None else jumps
        if labels is not None:
            distinct = {label & set(self.atoms) for label in labels}
            successors = np.column_stack([*map(self.successors, distinct), jumps])
        for row in np.atleast_2d(distances):
            if labels is None:
                shorten(self.tests, self.roots, self.targets, row)
                if jumps.size:  # no jump follows another
                    np.minimum(row, row[jumps].min(1) + 1, out=row)
                    shorten(self.tests, self.roots, self.targets, row)
            else:
                row[:] = steps_to(row == 0, successors)
        return distances

    def is_entered(self, state: int) -> bool:
        """Whether any step leads to a state."""
        references = np.concatenate([self.roots, self.tests[:, 1:].ravel()])
        return state in self.targets[~references[references < 0]]

    def neighbours(self, state: int) -> set[int]:
        """The states that one step leads to from a state."""
        references = [self.roots.item(state)]
        seen = set(references)
        for reference in references:
            if reference >= 0:
                fresh = set(self.tests[reference, 1:].tolist()) - seen
                references += fresh
                seen |= fresh
        return {self.targets.item(~reference) for reference in references if reference < 0}

    def successors(self, label: Label) -> Ints:
        """Per state, the state that `label` leads to."""
        branches = np.array([1 + (atom in label) for atom in self.atoms], np.intp)
        references = self.roots.copy()
        while len(tests := references[inner := references >= 0]):
            references[inner] = self.tests[tests, branches[self.tests[tests, 0]]]
        return self.targets[~references]


def synchronous_product(atoms: tuple[str, ...], graphs: Sequence[Graph], budget: Budget) -> tuple[Transitions, Ints]:
    """Run DFAs over the same `atoms` side by side. Also gives, as [DFA, state], the states that each state joins."""
    if len(graphs) == 1:
        alone = Transitions.of_dfa(atoms, graphs[0])
        return alone, alone.targets[None]
    states = [(0,) * len(graphs)]
    numbers = {states[0]: 0}

    def number(members: tuple[int, ...]) -> int:
        if members not in numbers:
            numbers[members] = len(states)
            states.append(members)
        if len(states) > budget.states:
            raise budget.exceeded()
        return numbers[members]

    joint = JointDiagrams([graph.nodes for graph in graphs], number, budget)
    roots = [joint.join(tuple(g.roots.item(own) for g, own in zip(graphs, state, strict=True))) for state in states]
    product = Graph(joint.nodes, np.array(roots, np.int32), np.zeros(len(roots), bool))
    return Transitions.of_dfa(atoms, product), np.array(states, np.int32).T


def steps_to(goals: NDArray[np.bool_], successors: NDArray) -> Ints:
    """Per state, the fewest steps to a goal along `successors` [state, label], or `UNREACHABLE`."""
    order = np.argsort(successors, axis=None)
    sources = (order // successors.shape[1]).tolist()  # grouped by the state that they lead to
    bounds = np.searchsorted(successors.ravel()[order], np.arange(len(goals) + 1)).tolist()
    distances = np.where(goals, 0, UNREACHABLE).tolist()
    queue = np.flatnonzero(goals).tolist()
    for state in queue:
        for source in sources[bounds[state] : bounds[state + 1]]:
            if distances[source] == UNREACHABLE:
                distances[source] = distances[state] + 1
                queue.append(source)
    return np.array(distances, np.int32)
