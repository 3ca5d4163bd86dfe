"""The subset construction, on decision diagrams. The docstring of `System` says what the variables mean.

A state is a diagram over obligations. Replacing each by its rule gives a diagram that tests the atoms first. That top
part is the state's transitions, and each diagram below it is a successor.
"""

cimport cython
from libc.stdint cimport INT32_MAX, int32_t

from sattl.dfa.diagrams cimport Diagrams
from sattl.dfa.triples cimport MAX_DEPTH, IntVector, Node, cofactors, node_in

from sattl.dfa.graph import Graph
from sattl.dfa.triples import on_a_fresh_stack

GUESS = -1  # in place of a rule: the variable takes whichever value fits, and no state keeps it


def explore(Diagrams diagrams not None, int32_t more, rules, int32_t start):
    """The DFA from the state `start`. `more` is that variable's number, and `rules` are for those after it."""
    return SubsetConstruction(diagrams, more, rules).explore(diagrams.checked(start))


def explore_breakpoints(Diagrams diagrams not None, int32_t more, rules, weakened, int32_t start):
    """A deterministic Büchi automaton, by a breakpoint construction (Miyano and Hayashi 1984).

    A state holds all that is owed and, beside it, what was due when the last check began: the same, but with each
    obligation that may last for ever taken as met. It accepts once nothing of that is left, and the next check then
    begins. No trace ends, so the variable `more` serves to join the two diagrams in one.

    Args:
        diagrams, more, rules, start: as for `explore`, but neither the rules nor `start` test `more`.
        weakened: per obligation, true if it may last for ever, and otherwise its own diagram.
    """
    cdef SubsetConstruction construction = SubsetConstruction(diagrams, more, rules)
    return construction.explore_breakpoints(diagrams.checked(start), SubsetConstruction(diagrams, more, weakened))


@cython.final
cdef class SubsetConstruction:
    cdef Diagrams diagrams
    cdef int32_t more, max_states
    cdef bint has_guesses
    cdef IntVector rules  # by obligation
    cdef IntVector states  # the DFA's: a diagram for each
    cdef IntVector nodes  # the DFA's: three numbers for each
    cdef IntVector substituted, forgotten, copied  # by diagram: 1 + what that method made of it, or 0

    def __init__(self, Diagrams diagrams, int32_t more, rules):
        self.diagrams = diagrams
        self.more = more
        self.max_states = diagrams.budget.states
        self.rules, self.states, self.nodes = [IntVector() for _ in range(3)]
        self.substituted, self.forgotten, self.copied = [IntVector() for _ in range(3)]
        for rule in rules:
            self.rules.append(rule)
        self.has_guesses = GUESS in rules

    cdef object explore(self, int32_t start):
        cdef Node state
        cdef int32_t step
        cdef IntVector roots = IntVector(), accepting = IntVector()
        self.copied.pad(self.diagrams.nodes.count)
        self.copy(start, 0)
        while roots.count < self.states.count:
            state = node_in(self.diagrams.nodes, self.states.items[roots.count])
            if state.variable != self.more and state.variable != INT32_MAX:
                raise AssertionError("a state must first ask whether there is a next step")
            accepting.append(state.low == 1)
            step = self.replaced(state.high)
            if self.has_guesses:
                self.forgotten.pad(self.diagrams.nodes.count)
                step = self.forget(step, 0)
            self.copied.pad(self.diagrams.nodes.count)
            roots.append(self.copy(step, 0))
        return Graph(self.nodes.array().reshape(-1, 3), roots.array(), accepting.array().astype(bool))

    cdef object explore_breakpoints(self, int32_t start, SubsetConstruction weakening):
        cdef Node state
        cdef int32_t step, owed, due, selector = self.diagrams.variable(self.more)
        cdef IntVector roots = IntVector(), accepting = IntVector()
        start = self.diagrams.choose(selector, start, 1, 0)
        self.copied.pad(self.diagrams.nodes.count)
        self.copy(start, 0)
        while roots.count < self.states.count:
            step = self.states.items[roots.count]
            state = cofactors(node_in(self.diagrams.nodes, step), self.more, step)
            owed = state.high if state.low else 0
            due = state.low if state.high > 1 else state.high
            accepting.append(due == 1)
            if due == 1:
                due = weakening.replaced(owed)
            owed = self.replaced(owed)
            # If nothing was due, the check begins with what this step owes. So a request is no accepting step.
            due = weakening.replaced(owed) if due == 1 else self.replaced(due)
            step = self.diagrams.choose(selector, owed, due, 0)
            self.copied.pad(self.diagrams.nodes.count)
            roots.append(self.copy(step, 0))
        return Graph(self.nodes.array().reshape(-1, 3), roots.array(), accepting.array().astype(bool))

    cdef inline int32_t replaced(self, int32_t owed) except -1:
        """`substitute`, for a diagram that may be new."""
        self.substituted.pad(self.diagrams.nodes.count)
        return self.substitute(owed, 0)

    cpdef int32_t substitute(self, int32_t owed, int depth) except -1:
        """Replace each obligation by its rule."""
        if owed <= 1:
            return owed
        cdef Node row = node_in(self.diagrams.nodes, owed)
        cdef int32_t low, high
        if not self.substituted.items[owed]:
            if depth > MAX_DEPTH:
                return on_a_fresh_stack(self.substitute, owed, 0)
            low, high = self.substitute(row.low, depth + 1), self.substitute(row.high, depth + 1)
            self.substituted.items[owed] = 1 + self.diagrams.choose(self.rule(row.variable), high, low, 0)
        return self.substituted.items[owed] - 1

    cpdef int32_t forget(self, int32_t diagram, int depth) except -1:
        """Quantify the guesses existentially: the result is true where some values of them make the diagram so."""
        if diagram <= 1:
            return diagram
        cdef Node row = node_in(self.diagrams.nodes, diagram)
        cdef int32_t low, high
        if not self.forgotten.items[diagram]:
            if depth > MAX_DEPTH:
                return on_a_fresh_stack(self.forget, diagram, 0)
            low, high = self.forget(row.low, depth + 1), self.forget(row.high, depth + 1)
            if row.variable > self.more and self.rule(row.variable) < 0:
                self.forgotten.items[diagram] = 1 + self.diagrams.choose(low, 1, high, 0)
            else:
                self.forgotten.items[diagram] = 1 + self.diagrams.node(row.variable, low, high)
        return self.forgotten.items[diagram] - 1

    cpdef int32_t copy(self, int32_t diagram, int depth) except? -1:
        """Copy the part that tests atoms, and return a reference to that. Each diagram below it is a state."""
        cdef Node row = node_in(self.diagrams.nodes, diagram)
        cdef int32_t low, high
        if not self.copied.items[diagram]:
            if row.variable >= self.more:
                if self.states.count >= self.max_states:
                    raise self.diagrams.budget.exceeded()
                self.states.append(diagram)
                self.copied.items[diagram] = self.states.count
            elif depth > MAX_DEPTH:
                return on_a_fresh_stack(self.copy, diagram, 0)
            else:
                low, high = self.copy(row.low, depth + 1), self.copy(row.high, depth + 1)
                self.nodes.append(row.variable)
                self.nodes.append(low)
                self.nodes.append(high)
                self.copied.items[diagram] = self.nodes.count // 3
        return -self.copied.items[diagram] if row.variable >= self.more else self.copied.items[diagram] - 1

    cdef inline int32_t rule(self, int32_t variable) except? -1:
        """An atom stays as it is."""
        return self.rules.items[variable - self.more - 1] if variable > self.more else self.diagrams.variable(variable)
