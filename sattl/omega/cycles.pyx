"""From a deterministic automaton with any acceptance to a limit-deterministic Büchi automaton that is good for MDPs.

A cycle here is a strongly connected set of edges. The largest rejecting cycles within an accepting one, the largest
accepting ones within those, and so on, are the alternating cycle decomposition (Casares, Colcombet and Fijalkow 2021).
A run that stays in an accepting cycle, and keeps leaving each rejecting one within it, is accepted, and that is a
generalised Büchi condition. So jumps are needed only where a rejecting cycle holds an accepting one, which is exactly
where no deterministic Büchi automaton has the language (Landweber 1969).

A jump leads to a copy of an accepting cycle, and can be put off for as long as the run stays in that cycle. An agent
can therefore wait until it is sure that it will, which is what makes the automaton good for MDPs.
"""

cimport cython
from libc.stdint cimport int32_t

from sattl.dfa.diagrams cimport Diagrams
from sattl.dfa.triples cimport Node, node_in

from itertools import zip_longest

from sattl.omega.edges import Leaves, assemble, components
from sattl.omega.ldba import Edges, Ldba


cdef enum:
    NOTHING = -1  # in place of a state: the sink that accepts no trace
    ANYTHING = -2  # and that which accepts all
    FIRST_PART = -1  # in place of a copy's number


def to_ldba(atoms, automaton, Diagrams conditions not None):
    """The reduced automaton with a `Deterministic` one's language. `conditions` holds that one's condition."""
    cdef Conversion conversion = Conversion(automaton, conditions)
    for states, inner in components(conversion.sources, conversion.targets, range(len(conversion.leaves))):
        conversion.classify(states, frozenset(inner))
    start = conversion.stand_ins[0], FIRST_PART
    *edges, jumps = assemble(conversion.diagrams, start, conversion.row, conversion.budget)
    return Ldba(atoms, Edges(*edges), jumps, conversion.num_sets)


@cython.final
cdef class Lap:
    """An accepting `cycle`. A run in it is accepted if it keeps taking an edge outside each of the `traps`."""

    cdef frozenset cycle
    cdef list traps

    def __init__(self, cycle, traps):
        self.cycle = cycle
        self.traps = traps


@cython.final
cdef class Conversion:
    """One run of `to_ldba`. An edge is a state with one of the leaves of its diagram."""

    cdef Diagrams conditions
    cdef int32_t condition
    cdef object budget, diagrams
    cdef list leaves, sources, targets, marks  # by edge
    cdef list roots, outgoing  # by state
    cdef list stand_ins  # by state: itself, or a sink with its language
    cdef list ranks  # by state: even if every edge into it may accept
    cdef list may_jump  # by state: whether it, or one that it leads to, has jumps
    cdef dict own_laps  # by state: the lap of its component, where that needs no copy
    cdef dict jumps  # by state: itself, with the number of each of its copies
    cdef list copies  # a lap for each
    cdef dict subsets  # what `turning` has found
    cdef int num_sets

    def __init__(self, automaton, Diagrams conditions):
        graph, marks, self.condition = automaton
        self.conditions = conditions
        self.budget = conditions.budget
        cdef dict numbers = {}
        cdef list state_of = [numbers.setdefault(root, len(numbers)) for root in graph.roots.tolist()]
        self.roots = list(numbers)
        self.diagrams = Leaves(graph.nodes, len(state_of), self.budget)
        self.leaves, self.sources, self.outgoing = [], [], []
        for state, root in enumerate(self.roots):
            own = self.diagrams.of(root)
            self.outgoing.append(range(len(self.leaves), len(self.leaves) + len(own)))
            self.leaves += own
            self.sources += [state] * len(own)
        self.targets = [state_of[leaf] for leaf in self.leaves]
        self.marks = [marks[leaf] for leaf in self.leaves]
        self.stand_ins = list(range(len(self.roots)))
        self.ranks = [0] * len(self.roots)
        self.may_jump = [False] * len(self.roots)
        self.own_laps, self.jumps, self.subsets = {}, {}, {}
        self.copies = []
        self.num_sets = 1

    cdef int classify(self, list states, frozenset inner) except -1:
        """Decide how a component accepts, once that is known of those that it leads to.

        Where all of its cycles agree, its rank is as in Löding's (2001) normal form, under which merging the states
        that act alike gives the minimal automaton.
        """
        cdef set exits = {self.targets[edge] for state in states for edge in self.outgoing[state]}.difference(states)
        cdef bint accepts = len(inner) and self.accepts(inner)
        cdef list laps = self.laps(inner, accepts) if inner else []
        cdef bint is_uniform = not laps or (accepts and not (<Lap> laps[0]).traps)
        cdef bint may_jump = len(laps) > accepts or True in [self.may_jump[state] for state in exits]
        cdef set beyond = {self.stand_ins[state] for state in exits}
        cdef int sink = ANYTHING if accepts or (not inner and ANYTHING in beyond) else NOTHING
        cdef int rank = max([self.ranks[state] for state in exits] or [0])
        cdef Lap lap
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
                self.own_laps.update(dict.fromkeys(states, lap))
        return 0

    def row(self, tuple key):
        """For `assemble`, a state of the first part or of a copy. Leaving a copy fails, unless no jump lies ahead."""
        cdef int32_t state, copy, target, bit
        state, copy = key
        every_set = (<object> 1 << self.num_sets) - 1
        if state < 0:
            return ~0, {0: (key, every_set if state == ANYTHING else 0)}, ()
        cdef Lap lap = self.own_laps.get(state) if copy == FIRST_PART else self.copies[copy]
        cdef dict edges = {}
        self.budget.spend(len(self.outgoing[state]) * (8 + self.num_sets) // 16)
        for edge in self.outgoing[state]:
            target = self.targets[edge]
            if lap is not None and edge in lap.cycle:
                marks = every_set
                for bit in range(self.num_sets if lap.traps else 0):  # a lap with fewer sets repeats them
                    if edge in lap.traps[bit % len(lap.traps)]:
                        marks ^= <object> 1 << bit
                edges[self.leaves[edge]] = (target, copy), marks
            elif copy != FIRST_PART and self.may_jump[target]:
                edges[self.leaves[edge]] = (NOTHING, FIRST_PART), 0
            else:
                marks = 0 if self.ranks[target] % 2 else every_set
                edges[self.leaves[edge]] = (self.stand_ins[target], FIRST_PART), marks
        return self.roots[state], edges, self.jumps.get(state, ()) if copy == FIRST_PART else ()

    cdef list laps(self, frozenset component, bint accepts):
        """The accepting cycles of a component's decomposition, from the top down."""
        cdef list laps = [], queue = [(component, accepts)], children
        cdef set seen = {component}
        for cycle, verdict in queue:
            children = []
            traps = self.split(cycle, verdict, children)
            children = largest(children, self.budget)
            if verdict:
                laps.append(Lap(cycle, needed(traps, children, self.budget)))
            queue += [(child, not verdict) for child in children if child not in seen]
            seen.update(children)
        return laps

    cdef list split(self, frozenset cycle, bint verdict, list children):
        """Sets of edges within a cycle that has this verdict. It adds cycles that have the other to `children`.

        Each cycle with the other verdict is within one of the sets, and each cycle within a set is within one of the
        children. The sets follow the marks where they can, so that a lap is what the formula makes one.
        """
        cdef list traps = [], agreeing
        if len(cycle) == 1:
            return traps
        for allowed in self.turning(self.condition, self.marks_of(cycle), not verdict):
            self.budget.spend(len(cycle) // 2 + 4)
            barred = ~allowed
            edges = frozenset([edge for edge in cycle if not self.marks[edge] & barred])
            agreeing = []  # the parts that have this verdict after all
            for _, inner in components(self.sources, self.targets, edges):
                part = frozenset(inner)
                if part and self.accepts(part) == verdict:
                    agreeing.append(part)
                elif part:
                    children.append(part)
            deeper = [self.split(part, verdict, children) for part in agreeing]
            edges = edges.difference(*agreeing)
            for group in list(zip_longest(*deeper, fillvalue=())) or [()]:
                self.budget.spend(len(edges) // 8)
                traps.append(edges.union(*group))
        return traps

    cdef list turning(self, int32_t condition, marks, bint verdict):
        """The largest subsets of some marks on which a condition has a verdict."""
        cdef Node test = node_in(self.conditions.nodes, condition)
        while condition > 1 and not marks >> test.variable & 1:
            condition = test.low
            test = node_in(self.conditions.nodes, condition)
        if condition <= 1:
            return [marks] if condition == verdict else []
        key = condition, marks, verdict
        cdef list including, without
        if key not in self.subsets:
            including = self.turning(test.high, marks, verdict)
            without = [subset ^ <object> 1 << test.variable for subset in self.turning(test.low, marks, verdict)]
            self.budget.spend((len(including) + 4) * len(without) // 16)
            kept = [subset for subset in without if 0 not in [subset & ~other for other in including]]
            self.subsets[key] = kept + including
        return self.subsets[key]

    cdef object marks_of(self, frozenset cycle):
        marks = 0
        for edge in cycle:
            marks |= self.marks[edge]
        return marks

    cdef bint accepts(self, frozenset cycle) except -1:
        """The verdict on a run that takes exactly these edges for ever."""
        marks = self.marks_of(cycle)
        cdef int32_t condition = self.condition
        cdef Node test
        while condition > 1:
            test = node_in(self.conditions.nodes, condition)
            condition = test.high if marks >> test.variable & 1 else test.low
        return condition


cdef list largest(list cycles, budget):
    """The distinct cycles that no other one holds."""
    cdef dict holders = {}  # by edge
    cdef set kept = set()
    if len(cycles) < 2:
        return cycles
    for cycle in sorted(cycles, key=len, reverse=True):
        others = holders.get(min(cycle), ())
        budget.spend(len(others) // 4)
        if True not in [cycle <= other for other in others]:
            kept.add(cycle)
            for edge in cycle:
                holders.setdefault(edge, []).append(cycle)
    return [cycle for cycle in dict.fromkeys(cycles) if cycle in kept]


cdef list needed(list traps, list children, budget):
    """Enough of the traps that each of the children is within one."""
    cdef list kept = [], left
    for trap in traps:
        budget.spend(len(children) // 4)
        left = [child for child in children if not child <= trap]
        if len(left) < len(children):
            kept.append(trap)
        children = left
    return kept
