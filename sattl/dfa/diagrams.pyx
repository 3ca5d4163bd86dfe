"""Binary decision diagrams, and the subset construction over them."""

cimport cython
from libc.stdint cimport INT32_MAX, int32_t, uint32_t

from sattl.dfa.triples cimport MOST_DEPTH, Triple, Triples, address, spread

import numpy as np

from sattl.dfa.graph import Graph
from sattl.dfa.stacks import on_a_fresh_stack
from sattl.errors import LimitError


cdef enum:
    MAX_VARIABLES = 50000


cdef struct Remembered:
    Triple key
    int32_t result


@cython.final
cdef class Diagrams:
    """A diagram is a number: 0 is false and 1 is true. A lower variable is tested first."""

    cdef readonly object budget
    cdef Triples nodes  # (variable, if false, if true)
    cdef object cache_memory
    cdef Remembered* cache  # of `choose`; an entry may be overwritten
    cdef uint32_t cache_mask

    def __init__(self, budget):
        self.budget = budget
        self.nodes = Triples(budget, budget.nodes)
        self.nodes.number(INT32_MAX, 0, 0)
        self.nodes.number(INT32_MAX, 1, 1)
        self.fit_cache()

    def variable(self, int32_t index):
        if not 0 <= index < MAX_VARIABLES:
            raise LimitError(f"an automaton can have at most {MAX_VARIABLES:,} atoms and temporal operators")
        return self.node(index, 0, 1)

    def split(self, int32_t diagram):
        """The top variable, and the diagrams for when it is false and true."""
        cdef Triple row = self.nodes.rows[self.checked(diagram)]
        return row.a, row.b, row.c

    def ite(self, int32_t test, int32_t then, int32_t otherwise):
        return self.choose(self.checked(test), self.checked(then), self.checked(otherwise), 0)

    def both(self, int32_t left, int32_t right):
        return self.choose(self.checked(left), self.checked(right), 0, 0)

    def either(self, int32_t left, int32_t right):
        return self.choose(self.checked(left), 1, self.checked(right), 0)

    def negate(self, int32_t diagram):
        return self.choose(self.checked(diagram), 0, 1, 0)

    cdef inline int32_t checked(self, int32_t diagram) except -1:
        if not 0 <= diagram < self.nodes.count:
            raise IndexError(diagram)
        return diagram

    cdef int fit_cache(self) except -1:
        self.cache_mask = self.nodes.mask >> 2
        self.cache_memory = np.zeros((self.cache_mask + 1, 4), np.int32)
        self.cache = <Remembered*> address(self.cache_memory)
        return 0

    cdef inline int32_t node(self, int32_t variable, int32_t low, int32_t high) except -1:
        if low == high:
            return low
        cdef int32_t number = self.nodes.number(variable, low, high)
        if self.cache_mask != self.nodes.mask >> 2:
            self.fit_cache()
        return number

    cdef inline int32_t choose(self, int32_t f, int32_t g, int32_t h, int depth) except -1:
        """If f then g else h."""
        if f <= 1:
            return g if f else h
        if g == f:
            g = 1
        if h == f:
            h = 0
        if g == h:
            return g
        if g == 1 and h == 0:
            return f
        if g == 1 and h < f:
            f, h = h, f
        elif h == 0 and g < f:
            f, g = g, f
        return self.expand(f, g, h, depth + 1)

    cdef int32_t expand(self, int32_t f, int32_t g, int32_t h, int depth) except -1:
        cdef uint32_t slot = spread(f, g, h)
        cdef Remembered* entry = &self.cache[slot & self.cache_mask]
        if entry.key.a == f and entry.key.b == g and entry.key.c == h:
            return entry.result
        if depth > MOST_DEPTH:
            return on_a_fresh_stack(self.ite, f, g, h)
        cdef Triple x = self.nodes.rows[f], y = self.nodes.rows[g], z = self.nodes.rows[h]
        cdef int32_t top = min(x.a, y.a, z.a)
        cdef int32_t low, high
        low = self.choose(x.b if x.a == top else f, y.b if y.a == top else g, z.b if z.a == top else h, depth)
        high = self.choose(x.c if x.a == top else f, y.c if y.a == top else g, z.c if z.a == top else h, depth)
        cdef int32_t result = self.node(top, low, high)
        self.cache[slot & self.cache_mask] = Remembered(Triple(f, g, h), result)
        return result


cdef struct Visit:  # each is 1 + a result, or 0
    int32_t substituted
    int32_t copied


@cython.final
cdef class Explorer:
    """Builds the DFA of a `System`, whose docstring says what the variables mean."""

    cdef Diagrams diagrams
    cdef int32_t more
    cdef list rules
    cdef Triples states  # (diagram, 0, 0)
    cdef object visit_memory, copy_memory
    cdef Visit* visits  # by diagram
    cdef Triple* copies  # the DFA's nodes
    cdef int32_t capacity, copy_count

    def __init__(self, Diagrams diagrams not None, int32_t more, list rules not None):
        self.diagrams, self.more, self.rules = diagrams, more, rules
        self.states = Triples(diagrams.budget, diagrams.budget.states)
        self.visit_memory, self.copy_memory = np.empty((0, 2), np.int32), np.empty((0, 3), np.int32)

    def explore(self, int32_t start):
        cdef Triple state
        cdef int32_t index = 0
        cdef list roots = [], accepting = []
        self.states.number(self.diagrams.checked(start), 0, 0)
        while index < self.states.count:
            state = self.diagrams.nodes.rows[self.states.rows[index].a]
            if state.a != self.more and state.a != INT32_MAX:
                raise AssertionError("a state must first ask whether there is a next step")
            accepting.append(state.b == 1)
            self.fit_memory()
            start = self.substitute(state.c, 0)
            self.fit_memory()
            roots.append(self.copy(start, 0))
            index += 1
        return Graph(self.copy_memory[:self.copy_count], np.array(roots, np.int32), np.array(accepting, bool))

    cdef int fit_memory(self) except -1:
        if self.capacity >= self.diagrams.nodes.count:
            return 0
        cdef int32_t capacity = (self.diagrams.nodes.mask >> 1) + 1
        visits, copies = np.zeros((capacity, 2), np.int32), np.empty((capacity, 3), np.int32)
        visits[:self.capacity], copies[:self.copy_count] = self.visit_memory, self.copy_memory[:self.copy_count]
        self.visit_memory, self.copy_memory, self.capacity = visits, copies, capacity
        self.visits, self.copies = <Visit*> address(visits), <Triple*> address(copies)
        return 0

    cpdef int32_t substitute(self, int32_t owed, int depth) except -1:
        """Replace each obligation by its rule."""
        if owed <= 1:
            return owed
        cdef Triple row = self.diagrams.nodes.rows[owed]
        cdef int32_t low, high
        if not self.visits[owed].substituted:
            if depth > MOST_DEPTH:
                return on_a_fresh_stack(self.substitute, owed, 0)
            low, high = self.substitute(row.b, depth + 1), self.substitute(row.c, depth + 1)
            self.visits[owed].substituted = 1 + self.diagrams.choose(self.rules[row.a - self.more - 1], high, low, 0)
        return self.visits[owed].substituted - 1

    cpdef int32_t copy(self, int32_t diagram, int depth) except? -1:
        """Copy the part that tests atoms. Each diagram below it is a state."""
        cdef Triple row = self.diagrams.nodes.rows[diagram]
        if not self.visits[diagram].copied:
            if row.a >= self.more:
                self.visits[diagram].copied = 1 + self.states.number(diagram, 0, 0)
            elif depth > MOST_DEPTH:
                return on_a_fresh_stack(self.copy, diagram, 0)
            else:
                row.b = self.copy(row.b, depth + 1)
                row.c = self.copy(row.c, depth + 1)
                self.copies[self.copy_count] = row
                self.copy_count += 1
                self.visits[diagram].copied = self.copy_count
        return -self.visits[diagram].copied if row.a >= self.more else self.visits[diagram].copied - 1
