"""A limit-deterministic generalised Büchi automaton over sets of atoms."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sattl.dfa.guards import Guards, sattl_literals
from sattl.display.drawing import Arrow, Drawing, State
from sattl.display.notebook import MOST_GUARDS, html_automaton
from sattl.errors import SattlError, require_whole
from sattl.logic.labels import Label, Trace, as_label, as_labels
from sattl.logic.ltl import Lasso
from sattl.logic.positions import members
from sattl.omega.edges import components


class Edges(NamedTuple):
    """An automaton's edges. A reference r is node r if r >= 0, and otherwise edge ~r. States may share an edge."""

    nodes: NDArray[np.int32]  # rows of (atom, reference if false, reference if true), as in a `Graph`
    roots: list[int]  # per state, a reference
    targets: list[int]  # per edge, a state
    marks: list[int]  # per edge, the acceptance sets that it is in, as bits


def format_sets(marks: int, separator: str) -> str:
    """An edge's acceptance sets, to follow it; or nothing, if it is in none."""
    return f" {{{separator.join(map(str, members(marks)))}}}" if marks else ""


class Ldba:
    """A limit-deterministic generalised Büchi automaton, as `compile_ldba` and `load_automaton` give it.

    Each label takes one edge from each state. Before a label, a run may also take one of its state's jumps, after which
    it meets no other. It accepts if it takes an edge of every acceptance set again and again. The automaton is good for
    MDPs: an agent that picks the jumps as it goes can be accepted as often as any agent can satisfy the formula.

    States are numbers, and 0 is the start.

    Attributes:
        atoms: the names that it tests.
        edges: its transitions, as arrays.
        jumps: per state, the states that it can jump to.
        num_sets: the number of acceptance sets.
    """

    def __init__(self, atoms: Sequence[str], edges: Edges, jumps: Sequence[Sequence[int]], num_sets: int) -> None:
        self.atoms = tuple(atoms)
        self.edges = edges
        self.jumps = jumps
        self.num_sets = num_sets
        self._all_sets = (1 << num_sets) - 1

    @property
    def num_states(self) -> int:
        """The number of states, the sinks among them."""
        return len(self.edges.roots)

    @property
    def is_deterministic(self) -> bool:
        """Whether it has no jump."""
        return not any(self.jumps)

    def step(self, state: int, label: Iterable[str]) -> tuple[int, set[int]]:
        """The state after `state` where the atoms in `label` hold, and the acceptance sets of that edge."""
        edge = self.edge(require_whole("a state", state, 0, self.num_states - 1), as_label(label))
        return self.edges.targets[edge], {bit for bit in range(self.num_sets) if self.edges.marks[edge] >> bit & 1}

    def edge(self, state: int, label: Label) -> int:
        """The number, in `edges`, of that which a `label` takes from a `state`."""
        nodes = self.edges.nodes
        reference = self.edges.roots[state]
        while reference >= 0:
            reference = nodes.item(reference, 2 if self.atoms[nodes.item(reference, 0)] in label else 1)
        return ~reference

    def verdict(self, state: int) -> bool | None:
        """True if every trace from `state` is accepted, False if none is, and otherwise None."""
        edge = ~self.edges.roots[state]
        if edge < 0 or self.edges.targets[edge] != state or self.jumps[state]:
            return None
        return self.edges.marks[edge] == self._all_sets

    def verdict_after(self, prefix: Trace) -> bool | None:
        """True if every trace that begins with `prefix` is accepted, False if none is, and otherwise None."""
        state = 0
        for label in as_labels(prefix):
            state = self.edges.targets[self.edge(state, label)]
        return self.verdict(state)

    def accepts(self, prefix: Trace, cycle: Trace) -> bool:
        """Whether some run accepts the labels of `prefix`, followed by those of `cycle` for ever."""
        lasso = Lasso.of(prefix, cycle)
        labels = [*lasso.prefix, *lasso.cycle]
        places = {(0, 0): 0}  # by state and step
        queue = list(places)
        sources, targets, marks = [], [], []
        for state, step in queue:
            for edge in (self.edge(jumped, labels[step]) for jumped in (state, *self.jumps[state])):
                after = self.edges.targets[edge], step + 1 if step + 1 < len(labels) else len(lasso.prefix)
                if after not in places:
                    places[after] = len(places)
                    queue.append(after)
                sources.append(places[state, step])
                targets.append(places[after])
                marks.append(self.edges.marks[edge])
        cycles = (inner for _, inner in components(sources, targets, range(len(marks))))
        return any(union(marks[edge] for edge in inner) == self._all_sets for inner in cycles)

    def accepted_lasso(self) -> Lasso | None:
        """A short accepted trace, or None if there is none. It leaves atoms out where it can."""
        if self.verdict(0) is False:
            return None
        labels: list[Label] = []
        state = 0
        laps: dict[int, int] = {}  # by the state in which a lap of the acceptance sets began, the step
        while state not in laps:
            laps[state] = len(labels)
            missing = self._all_sets
            while missing:
                for label, edge in self._path_to(missing, state):
                    labels.append(label)
                    state = self.edges.targets[edge]
                    missing &= ~self.edges.marks[edge]
        prefix, cycle = labels[: laps[state]], labels[laps[state] :]
        while prefix and prefix[-1] == cycle[-1]:
            cycle = [prefix.pop(), *cycle[:-1]]
        return Lasso(prefix, cycle)

    def drawing(self, max_length: int = MOST_GUARDS) -> Drawing:
        """As for a `Dfa`, and with the same `max_length`. An edge's acceptance sets follow its guard, in braces."""
        guards = Guards.within(max_length)
        literals = sattl_literals(self.atoms)
        drawing = Drawing([], [])
        for state, edges in enumerate(guards.of_states(*self.edges[:2])):
            drawing.states.append(State(state, is_dead=self.verdict(state) is False))
            for edge, guard in edges.items():
                text = guards.text(guard, *literals, "true") + format_sets(self.edges.marks[edge], ", ")
                drawing.arrows.append(Arrow(state, self.edges.targets[edge], text))
            drawing.arrows.extend(Arrow(state, jumped, "jump", is_jump=True) for jumped in self.jumps[state])
        return drawing

    def _repr_html_(self) -> str:
        return html_automaton(repr(self)[1:-1], self.drawing)

    def __repr__(self) -> str:
        return f"<Ldba of {self.num_states} states over {len(self.atoms)} atoms>"

    def _path_to(self, sets: int, start: int) -> list[tuple[Label, int]]:
        """The labels and edges of a shortest path that ends in an edge of any of `sets`. Only the sink has none."""
        arrivals: dict[int, tuple[int, Label, int] | None] = {start: None}  # by state: from which, and how
        queue = [start]
        for state in queue:
            for jumped in (state, *self.jumps[state]):
                for edge, label in self._labels_of(jumped).items():
                    if self.edges.marks[edge] & sets:
                        path = [(label, edge)]
                        while arrival := arrivals[state]:
                            state = arrival[0]
                            path.append(arrival[1:])
                        return path[::-1]
                    if (target := self.edges.targets[edge]) not in arrivals:
                        arrivals[target] = state, label, edge
                        queue.append(target)
        raise SattlError("this automaton is damaged: a state that accepts nothing is no sink. Compile it again.")

    def _labels_of(self, state: int) -> dict[int, Label]:
        """A label for each of a state's edges. Those with the fewest atoms come first."""
        labels: dict[int, Label] = {}
        layer = [(self.edges.roots[state], frozenset[str]())]
        seen = set()
        for reference, label in layer:
            while reference >= 0 and reference not in seen:
                seen.add(reference)
                atom, reference, high = self._rows[reference]
                layer.append((high, label | {self.atoms[atom]}))
            if reference < 0:
                labels.setdefault(~reference, label)
        return labels

    @cached_property
    def _rows(self) -> list[list[int]]:
        return self.edges.nodes.tolist()


def union(sets: Iterable[int]) -> int:
    """The union of sets that are given as bits."""
    bits = 0
    for one in sets:
        bits |= one
    return bits
