"""Reduced ordered binary decision diagrams (Bryant 1986).

Every operation is an if-then-else, with a unique table and a cache of results (Brace, Rudell and Bryant 1990). There
are no complemented edges, and no node is freed before its table is.
"""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport INT32_MAX, int32_t, uint32_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from sattl.dfa.triples cimport MAX_DEPTH, IntVector, Node, Triple, Triples, cofactors, hash_triple, node_in, resized

from sattl.dfa.triples import on_a_fresh_stack


cdef enum:
    FIRST_CACHE = 64  # entries


@cython.final
cdef class Diagrams:
    """A table of diagrams that share their nodes, within a `Budget`.

    A diagram is a number: 0 is false, 1 is true, and equal functions have one number. A lower variable is tested first.
    """

    def __init__(self, budget):
        self.budget = budget
        self.nodes = Triples(budget, budget.nodes)
        self.nodes.number(INT32_MAX, 0, 0)
        self.nodes.number(INT32_MAX, 1, 1)
        self.cache = <CacheEntry*> resized(NULL, FIRST_CACHE * sizeof(CacheEntry))
        self.cache_mask = FIRST_CACHE - 1
        memset(self.cache, 0, FIRST_CACHE * sizeof(CacheEntry))

    def __dealloc__(self):
        free(self.cache)

    cpdef int32_t variable(self, int32_t index) except -1:
        """The diagram that is true where this variable is."""
        if not 0 <= index < INT32_MAX:
            raise IndexError(index)
        return self.node(index, 0, 1)

    def split(self, int32_t diagram):
        """The top variable, and the diagrams for when it is false and true."""
        cdef Node row = node_in(self.nodes, self.checked(diagram))
        return row.variable, row.low, row.high

    def ite(self, int32_t test, int32_t then, int32_t otherwise):
        """If-then-else."""
        return self.choose(self.checked(test), self.checked(then), self.checked(otherwise), 0)

    def both(self, int32_t left, int32_t right):
        return self.choose(self.checked(left), self.checked(right), 0, 0)

    def either(self, int32_t left, int32_t right):
        return self.choose(self.checked(left), 1, self.checked(right), 0)

    def negate(self, int32_t diagram):
        return self.choose(self.checked(diagram), 0, 1, 0)

    def all_of(self, parts):
        cdef IntVector operands = self.all_checked(parts)
        return self.join(True, operands.items, operands.count)

    def any_of(self, parts):
        cdef IntVector operands = self.all_checked(parts)
        return self.join(False, operands.items, operands.count)

    cdef IntVector all_checked(self, parts):
        cdef IntVector operands = IntVector()
        for part in parts:
            operands.append(self.checked(part))
        return operands

    cdef inline int32_t checked(self, int32_t diagram) except -1:
        if not 0 <= diagram < self.nodes.count:
            raise IndexError(diagram)
        return diagram

    cdef inline int32_t node(self, int32_t variable, int32_t low, int32_t high) except -1:
        return low if low == high else self.nodes.number(variable, low, high)

    cdef inline int32_t choose(self, int32_t f, int32_t g, int32_t h, int depth) except -1:
        """If f then g else h. It settles the trivial cases, and gives the rest one form, so that the cache hits."""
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
        """`choose` by Shannon expansion on the top variable, unless the cache has the result."""
        cdef uint32_t slot = hash_triple(f, g, h)
        cdef CacheEntry* entry = &self.cache[slot & self.cache_mask]
        if entry.key.first == f and entry.key.second == g and entry.key.third == h:
            return entry.result
        if depth > MAX_DEPTH:
            return on_a_fresh_stack(self.ite, f, g, h)
        cdef Node x = node_in(self.nodes, f), y = node_in(self.nodes, g), z = node_in(self.nodes, h)
        cdef int32_t top = min(x.variable, y.variable, z.variable)
        x = cofactors(x, top, f)
        y = cofactors(y, top, g)
        z = cofactors(z, top, h)
        cdef int32_t low = self.choose(x.low, y.low, z.low, depth)
        cdef int32_t high = self.choose(x.high, y.high, z.high, depth)
        cdef int32_t result = self.node(top, low, high)
        self.cache[slot & self.cache_mask] = CacheEntry(Triple(f, g, h), result)
        self.work += 1
        if not self.work & self.cache_mask:
            self.grow_cache()
        return result

    cdef inline int32_t connect(self, bint conjunction, int32_t left, int32_t right) except -1:
        """The conjunction of two diagrams, or else their disjunction."""
        return self.choose(left, right, 0, 0) if conjunction else self.choose(left, 1, right, 0)

    cdef int32_t join(self, bint conjunction, const int32_t* parts, Py_ssize_t count) except -1:
        """The conjunction or disjunction of many diagrams.

        It goes by halves, which is near to linear if they are independent, whatever the order of their variables.
        """
        if count <= 1:
            return parts[0] if count else conjunction
        cdef int32_t left = self.join(conjunction, parts, count // 2)
        return self.connect(conjunction, left, self.join(conjunction, parts + count // 2, count - count // 2))

    cdef int32_t pile(self, bint conjunction, int32_t base, const int32_t* parts, Py_ssize_t count) except -1:
        """`join`, but onto `base` in turn, so that each part is combined only in the cases that earlier ones leave.

        They gather in a heap of their own until that has cost as much as the last move of the heap to the base.
        """
        cdef int32_t heap = conjunction
        cdef Py_ssize_t index, moved_at = self.work, move_cost = 0
        for index in range(count):
            heap = self.connect(conjunction, heap, parts[index])
            if self.work - moved_at > move_cost or index == count - 1:
                moved_at = self.work
                base = self.connect(conjunction, base, heap)
                heap = conjunction
                move_cost = self.work - moved_at
                moved_at = self.work
        return base

    cdef int grow_cache(self) except -1:
        """Double the cache, unless it is as large as the table of nodes. Each entry is then in both halves."""
        cdef size_t size = (self.cache_mask + 1) * sizeof(CacheEntry)
        PyErr_CheckSignals()
        if self.cache_mask < self.nodes.mask >> 1:
            self.cache = <CacheEntry*> resized(self.cache, 2 * size)
            memcpy(self.cache + self.cache_mask + 1, self.cache, size)
            self.cache_mask = 2 * self.cache_mask + 1
        return 0
