"""A deterministic finite automaton over sets of atoms."""

from collections.abc import Iterable, Sequence

from sattl.dfa.graph import Graph
from sattl.dfa.guards import Guards, sattl_literals
from sattl.display.drawing import Arrow, Drawing, State
from sattl.display.notebook import MOST_GUARDS, html_automaton
from sattl.errors import require_whole
from sattl.logic.labels import Label, Trace, as_label, as_labels
from sattl.logic.ltlf import Ltlf


class Dfa:
    """A complete DFA whose letters are labels, as `compile_dfa` and `load_automaton` give it.

    States are numbers, and 0 is the start.

    Attributes:
        atoms: the names that it tests.
        graph: its transitions, as arrays.
        formula: the LTLf that it was compiled from, or None for one that was loaded.
    """

    def __init__(self, atoms: Sequence[str], graph: Graph, formula: Ltlf | None = None) -> None:
        self.atoms = tuple(atoms)
        self.graph = graph
        self.formula = formula

    @property
    def num_states(self) -> int:
        """The number of states, the sinks among them."""
        return len(self.graph.roots)

    def is_accepting(self, state: int) -> bool:
        """Whether a trace that ends in `state` is accepted."""
        return bool(self.graph.accepting[self._checked(state)])

    def successor(self, state: int, label: Iterable[str]) -> int:
        """The state after `state`, at a step where the atoms in `label` hold."""
        return self._follow(self._checked(state), as_label(label))

    def accepts(self, trace: Trace) -> bool:
        """The verdict on `trace`, a list of labels."""
        state = 0
        for label in as_labels(trace):
            state = self._follow(state, label)
        return self.is_accepting(state)

    def shortest_trace(self) -> list[Label] | None:
        """A shortest accepted trace, by breadth-first search, or None. It leaves atoms out where it can."""
        nodes, roots, accepting = self.graph
        arrivals: dict[int, tuple[int, int | None]] = {~0: (0, None)}  # by reference: from where, and by which atom
        queue = [0]
        for state in queue:
            if accepting[state]:
                return self._retrace(~state, arrivals)
            pending: list[tuple[int, int, int | None]] = [(int(roots[state]), ~state, None)]
            while pending:
                reference, source, atom = pending.pop()
                if reference not in arrivals:
                    arrivals[reference] = (source, atom)
                    if reference < 0:
                        queue.append(~reference)
                    else:
                        tested, low, high = nodes[reference].tolist()
                        pending += [(high, reference, tested), (low, reference, None)]
        return None

    def drawing(self, max_length: int = MOST_GUARDS) -> Drawing:
        """Its states, and edges whose guards are SATTL conditions. Those may take `max_length` characters in all."""
        guards = Guards.within(max_length)
        literals = sattl_literals(self.atoms)
        drawing = Drawing([], [])
        for state, edges in enumerate(guards.of_states(*self.graph[:2])):
            is_accepting = self.is_accepting(state)
            is_dead = not is_accepting and edges.keys() == {state}
            drawing.states.append(State(state, "doublecircle" if is_accepting else "circle", is_dead))
            drawing.arrows.extend(
                Arrow(state, to, guards.text(guard, *literals, "true")) for to, guard in edges.items()
            )
        return drawing

    def _repr_html_(self) -> str:
        return html_automaton(repr(self)[1:-1], self.drawing)

    def __repr__(self) -> str:
        return f"<Dfa of {self.num_states} states over {len(self.atoms)} atoms>"

    def _retrace(self, reference: int, arrivals: dict[int, tuple[int, int | None]]) -> list[Label]:
        """The labels on the search's path from the start to a state's reference."""
        steps: list[list[str]] = []
        while reference != ~0:
            if reference < 0:
                steps.append([])
            reference, atom = arrivals[reference]
            if atom is not None:
                steps[-1].append(self.atoms[atom])
        return [frozenset(step) for step in reversed(steps)]

    def _follow(self, state: int, label: Label) -> int:
        nodes = self.graph.nodes
        reference = self.graph.roots.item(state)
        while reference >= 0:
            atom = self.atoms[nodes.item(reference, 0)]
            reference = nodes.item(reference, 2 if atom in label else 1)
        return ~reference

    def _checked(self, state: int) -> int:
        return require_whole("a state", state, 0, self.num_states - 1)
