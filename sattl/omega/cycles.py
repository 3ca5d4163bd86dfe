"""From a deterministic automaton with any acceptance to a limit-deterministic Büchi automaton that is good for MDPs.

A cycle here is a strongly connected set of edges. The largest rejecting cycles within an accepting one, the largest
accepting ones within those, and so on, are the alternating cycle decomposition (Casares, Colcombet and Fijalkow 2021).
A run that stays in an accepting cycle, and keeps leaving each rejecting one within it, is accepted, and that is a
generalised Büchi condition. So jumps are needed only where a rejecting cycle holds an accepting one, which is exactly
where no deterministic Büchi automaton has the language (Landweber 1969).

A jump leads to a copy of an accepting cycle, and can be put off for as long as the run stays in that cycle. An agent
can therefore wait until it is sure that it will, which is what makes the automaton good for MDPs.
"""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from sattl.dfa.diagrams import Diagrams
from sattl.logic.tree import Recursion, unwind
from sattl.omega.deterministic import Deterministic
from sattl.omega.edges import Leaves, components
from sattl.omega.ldba import Ldba, Row, assemble, union

Cycle = frozenset[int]  # of edges

_NOTHING = -1  # in place of a state: the sink that accepts no trace
_ANYTHING = -2  # and that which accepts all
_FIRST_PART = -1  # in place of a copy's number


def to_ldba(atoms: Sequence[str], automaton: Deterministic, conditions: Diagrams) -> Ldba:
    """The reduced automaton with the same language. `conditions` holds the deterministic one's condition."""
    return _Conversion(automaton, conditions).build(atoms)


class _Lap(NamedTuple):
    """An accepting cycle. A run in it is accepted if it keeps taking an edge outside each of the `traps`."""

    cycle: Cycle
    traps: list[Cycle]


class _Conversion:
    """One run of `to_ldba`. An edge is a state with one of the leaves of its diagram."""

    def __init__(self, automaton: Deterministic, conditions: Diagrams) -> None:
        self.automaton = automaton
        self.conditions = conditions
        self.budget = conditions.budget
        graph = automaton.graph
        numbers: dict[int, int] = {}
        state_of = [numbers.setdefault(root, len(numbers)) for root in graph.roots.tolist()]
        self.roots = list(numbers)
        self.diagrams = Leaves(graph.nodes, len(state_of), self.budget)
        self.leaves: list[int] = []  # by edge, as are the sources, targets and marks
        self.sources: list[int] = []
        self.outgoing: list[range] = []  # by state
        for state, root in enumerate(self.roots):
            self.leaves += self.diagrams.of(root)
            self.outgoing.append(range(len(self.sources), len(self.leaves)))
            self.sources += [state] * len(self.outgoing[-1])
        self.targets = [state_of[leaf] for leaf in self.leaves]
        self.marks = [automaton.marks[leaf] for leaf in self.leaves]
        self._subsets: dict[tuple[int, int, bool], list[int]] = {}

        self.stand_ins = list(range(len(self.roots)))  # by state: itself, or a sink with its language
        self.ranks = [0] * len(self.roots)  # by state: even if every edge into it may accept
        self.may_jump = [False] * len(self.roots)  # by state: whether it, or one that it leads to, has jumps
        self.own_laps: dict[int, _Lap] = {}  # by state: that of its component, where it needs no copy
        self.copies: list[_Lap] = []
        self.jumps: dict[int, list[tuple[int, int]]] = {}  # by state: itself, with the number of each of its copies
        self.num_sets = 1

    def build(self, atoms: Sequence[str]) -> Ldba:
        for states, inner in components(self.sources, self.targets, range(len(self.leaves))):
            self._classify(states, frozenset(inner))
        return assemble(atoms, self.diagrams, (self.stand_ins[0], _FIRST_PART), self._row, self.num_sets, self.budget)

    def _classify(self, states: list[int], inner: Cycle) -> None:
        """Decide how a component accepts, once that is known of those that it leads to.

        Where all of its cycles agree, its rank is as in Löding's (2001) normal form, under which merging the states
        that act alike gives the minimal automaton.
        """
        exits = {self.targets[edge] for state in states for edge in self.outgoing[state]}.difference(states)
        accepts = bool(inner) and self._accepts(inner)
        laps = self._laps(inner, accepts) if inner else []
        is_uniform = not laps or (accepts and not laps[0].traps)
        may_jump = len(laps) > accepts or any(self.may_jump[state] for state in exits)
        beyond = {self.stand_ins[state] for state in exits}
        sink = _ANYTHING if accepts or (not inner and _ANYTHING in beyond) else _NOTHING
        rank = max((self.ranks[state] for state in exits), default=0)
        if inner or may_jump:
            rank += (rank % 2 == 0) != (accepts and is_uniform and not may_jump)
        for state in states:
            self.stand_ins[state] = sink if is_uniform and beyond <= {sink} else state
            self.ranks[state] = rank
            self.may_jump[state] = may_jump
        for lap in laps:
            self.num_sets = max(self.num_sets, len(lap.traps))
            if may_jump:
                for state in {self.sources[edge] for edge in lap.cycle}:
                    self.jumps.setdefault(state, []).append((state, len(self.copies)))
                self.copies.append(lap)
            else:
                self.own_laps |= dict.fromkeys(states, lap)

    def _row(self, key: tuple[int, int]) -> Row:
        """A state of the first part, or of a copy. Leaving a copy fails, unless no jump lies ahead."""
        state, copy = key
        every_set = (1 << self.num_sets) - 1
        if state < 0:
            return Row(~0, {0: (key, every_set if state == _ANYTHING else 0)})
        lap = self.own_laps.get(state) if copy == _FIRST_PART else self.copies[copy]
        traps = [lap.traps[bit % len(lap.traps)] for bit in range(self.num_sets)] if lap and lap.traps else []
        edges = {}
        for edge in self.outgoing[state]:
            target = self.targets[edge]
            if lap and edge in lap.cycle:
                missed = sum(1 << bit for bit, trap in enumerate(traps) if edge in trap)
                edges[self.leaves[edge]] = (target, copy), every_set ^ missed
            elif copy != _FIRST_PART and self.may_jump[target]:
                edges[self.leaves[edge]] = (_NOTHING, _FIRST_PART), 0
            else:
                marks = 0 if self.ranks[target] % 2 else every_set
                edges[self.leaves[edge]] = (self.stand_ins[target], _FIRST_PART), marks
        return Row(self.roots[state], edges, self.jumps.get(state, ()) if copy == _FIRST_PART else ())

    def _laps(self, component: Cycle, accepts: bool) -> list[_Lap]:
        """The accepting cycles of a component's decomposition, from the top down."""
        laps = []
        queue = [(component, accepts)]
        seen = {component}
        for cycle, verdict in queue:
            traps, children = self._split(cycle, verdict)
            children = _largest(children)
            if verdict:
                laps.append(_Lap(cycle, _needed(traps, children)))
            queue += [(child, not verdict) for child in children if child not in seen]
            seen.update(children)
        return laps

    def _split(self, cycle: Cycle, verdict: bool) -> tuple[list[Cycle], list[Cycle]]:
        """Sets of edges, and cycles with the other verdict, within a cycle that has this one.

        Each cycle with the other verdict is within one of the sets, and each cycle within a set is within one of the
        cycles returned. The sets follow the marks where they can, so that a lap is what the formula makes one.
        """
        traps: list[Cycle] = []
        children: list[Cycle] = []
        marks = self.marks
        if len(cycle) == 1:
            return traps, children
        for allowed in unwind(self._turning(self.automaton.condition, self._marks_of(cycle), not verdict)):
            self.budget.spend(len(cycle) // 4)
            edges = frozenset([edge for edge in cycle if not marks[edge] & ~allowed])
            deeper = []  # for each part that has this verdict after all, its own sets
            for part in self._cycles(edges):
                if self._accepts(part) == verdict:
                    edges -= part
                    own_traps, own_children = self._split(part, verdict)
                    deeper.append(own_traps)
                    children += own_children
                else:
                    children.append(part)
            traps += [edges.union(*group) for group in zip_longest(*deeper, fillvalue=())] or [edges]
        return traps, children

    def _turning(self, condition: int, marks: int, verdict: bool) -> Recursion[list[int]]:
        """The largest subsets of some marks on which a condition has a verdict."""
        if condition <= 1:
            return [marks] if condition == verdict else []
        if (condition, marks, verdict) not in self._subsets:
            mark, without, including = self.conditions.split(condition)
            bit = 1 << mark
            found = (yield self._turning(including, marks, verdict)) if marks & bit else []
            smaller = [subset & ~bit for subset in (yield self._turning(without, marks, verdict))]
            self.budget.spend(len(found) * len(smaller) // 16)
            kept = [subset for subset in smaller if all(subset & ~other for other in found)]
            self._subsets[condition, marks, verdict] = kept + found
        return self._subsets[condition, marks, verdict]

    def _cycles(self, edges: Cycle) -> Iterator[Cycle]:
        return (frozenset(inner) for _, inner in components(self.sources, self.targets, edges) if inner)

    def _marks_of(self, cycle: Cycle) -> int:
        return union(set(map(self.marks.__getitem__, cycle)))

    def _accepts(self, cycle: Cycle) -> bool:
        """The verdict on a run that takes exactly these edges for ever."""
        marks = self._marks_of(cycle)
        condition = self.automaton.condition
        while condition > 1:
            mark, without, including = self.conditions.split(condition)
            condition = including if marks >> mark & 1 else without
        return bool(condition)


def _largest(cycles: list[Cycle]) -> list[Cycle]:
    """The distinct cycles that no other one holds."""
    holders: dict[int, list[Cycle]] = {}  # by edge
    kept = set()
    for cycle in sorted(cycles, key=len, reverse=True):
        if not any(cycle <= other for other in holders.get(min(cycle), ())):
            kept.add(cycle)
            for edge in cycle:
                holders.setdefault(edge, []).append(cycle)
    return [cycle for cycle in dict.fromkeys(cycles) if cycle in kept]


def _needed(traps: list[Cycle], children: list[Cycle]) -> list[Cycle]:
    """Enough of the traps that each of the children is within one."""
    needed = []
    for trap in traps:
        left = [child for child in children if not child <= trap]
        if len(left) < len(children):
            needed.append(trap)
        children = left
    return needed
