"""Minimisation and products of DFAs."""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport INT32_MAX, int32_t, uint8_t, uint64_t

from sattl.dfa.triples cimport MAX_DEPTH, IntVector, Node, Triple, Triples, address, cofactors, scramble

import numpy as np

from sattl.dfa.graph import Graph
from sattl.dfa.triples import on_a_fresh_stack


@cython.final
cdef class GraphView:
    """The arrays of a `Graph` as C pointers. It keeps them alive."""

    cdef object graph
    cdef const Node* nodes
    cdef const int32_t* roots
    cdef const uint8_t* accepting
    cdef int32_t node_count, state_count

    def __init__(self, graph):
        self.graph = graph
        self.node_count = len(graph.nodes)
        self.state_count = len(graph.roots)
        self.nodes = <Node*> address(graph.nodes)
        self.roots = <int32_t*> address(graph.roots)
        self.accepting = <uint8_t*> address(graph.accepting)


def minimise(graph, budget):
    """The minimal DFA with the language of `graph`, all of whose states must be reachable."""
    return quotient(graph, graph.accepting.astype(np.int32), budget)[0]


def quotient(graph, colours, budget):
    """Merge the states from which each trace passes through the same `colours`. Also gives each state's new number.

    States of one colour must all accept or all reject.

    Partition refinement (Moore 1956) runs on 64-bit hashes of what each state does, which costs a few instructions
    per node and round. A collision could only merge too much; the exact merge then notices, and the
    refinement runs again with other hashes.
    """
    cdef GraphView view = GraphView(graph)
    cdef uint64_t salt = 1
    cdef Triples classes = Triples(budget, view.state_count, view.state_count)
    memory = np.empty(view.state_count, np.int32)
    cdef int32_t* class_of = <int32_t*> address(memory)
    cdef const int32_t* colour_of = <int32_t*> address(colours)
    while True:
        refine(view, colour_of, salt, classes, class_of)
        merged = graph if classes.count == view.state_count else merge(view, colour_of, class_of, classes.count, budget)
        if merged is not None:
            return merged, memory
        salt += 1


cdef int refine(GraphView view, const int32_t* colours, uint64_t salt, Triples classes, int32_t* class_of) except -1:
    """Fill in each state's class. A round hashes each state with its successors, until no more classes split."""
    memory = np.empty(2 * view.state_count + view.node_count, np.uint64)
    cdef uint64_t* hashes = <uint64_t*> address(memory) + view.state_count  # by reference
    cdef uint64_t* later = hashes + view.node_count
    cdef uint64_t low, high
    cdef int32_t index, rounds = 0, known = 0
    for index in range(view.state_count):
        hashes[~index] = scramble((salt << 32) + colours[index])
    while True:
        classes.clear()
        for index in range(view.state_count):
            class_of[index] = classes.number(<int32_t> hashes[~index], <int32_t> (hashes[~index] >> 32), 0)
        if classes.count <= known or classes.count == view.state_count:
            return 0
        known = classes.count
        PyErr_CheckSignals()
        for _ in range(1 + rounds // 16):  # counting the classes costs more than a round
            rounds += 1
            for index in range(view.node_count):
                low, high = hashes[view.nodes[index].low], hashes[view.nodes[index].high]
                hashes[index] = low if low == high else scramble(scramble(low + view.nodes[index].variable) + 3 * high)
            for index in range(view.state_count):
                later[index] = scramble(scramble(hashes[~index]) + 5 * hashes[view.roots[index]])
            for index in range(view.state_count):
                hashes[~index] = later[index]


cdef object merge(GraphView view, const int32_t* colours, const int32_t* class_of, int32_t count, object budget):
    """The quotient DFA, with one state per class, or None if two states of a class turn out to differ."""
    cdef Triples nodes = Triples(budget, view.node_count, view.node_count // 2)
    memory = np.empty(count + view.state_count + view.node_count + 1, np.int32)
    cdef int32_t* shared = <int32_t*> address(memory)  # by class: its colour
    cdef int32_t* images = shared + count + view.state_count  # by reference
    cdef int32_t index, low, high, made = 0
    for index in range(view.state_count):
        images[~index] = ~class_of[index]
    for index in range(view.node_count):
        low, high = images[view.nodes[index].low], images[view.nodes[index].high]
        images[index] = low if low == high else nodes.number(view.nodes[index].variable, low, high)
    root_memory = np.empty(count, np.int32)
    accepting_memory = np.empty(count, bool)
    cdef int32_t* roots = <int32_t*> address(root_memory)
    cdef uint8_t* accepting = <uint8_t*> address(accepting_memory)
    for index in range(view.state_count):
        if class_of[index] == made:
            roots[made] = images[view.roots[index]]
            accepting[made] = view.accepting[index]
            shared[made] = colours[index]
            made += 1
        elif roots[class_of[index]] != images[view.roots[index]] or shared[class_of[index]] != colours[index]:
            return None
    return Graph(nodes.array(), root_memory, accepting_memory)


def product(left, right, int table, budget):
    """The product of two DFAs over the same atoms, not yet minimal. `table` is one of graph.py's truth tables."""
    return Product(GraphView(left), GraphView(right), table, budget).build()


def traced_product(left, right, int table, budget):
    """`product`, and for each of its states the two that it joins, or -1 twice where a sink has settled the verdict."""
    cdef Product run = Product(GraphView(left), GraphView(right), table, budget)
    return run.build(), run.states.array()[:, :2]


@cython.final
cdef class Product:
    """One run of `product`, which makes only the pairs of states that can be reached."""

    cdef GraphView left, right
    cdef int table
    cdef Triples states  # (left state, right state, 0), or (-1, -1, verdict) once that is settled
    cdef Triples nodes, pairs
    cdef IntVector results  # per pair of references

    def __init__(self, GraphView left, GraphView right, int table, budget):
        self.left = left
        self.right = right
        self.table = table
        self.results = IntVector()
        self.states = Triples(budget, budget.states)
        expected = 2 * max(left.node_count, right.node_count)
        self.nodes = Triples(budget, budget.nodes, expected)
        self.pairs = Triples(budget, budget.nodes, expected)

    cdef object build(self):
        cdef IntVector roots = IntVector(), accepting = IntVector()
        cdef Triple state
        cdef int32_t left, right
        self.combine(~0, ~0, 0)
        while roots.count < self.states.count:
            state = self.states.rows[roots.count]
            left, right = state.first, state.second
            if left < 0:
                accepting.append(state.third)
                roots.append(~roots.count)
            else:
                accepting.append(self.table >> (2 * self.left.accepting[left] + self.right.accepting[right]) & 1)
                roots.append(self.combine(self.left.roots[left], self.right.roots[right], 0))
        return Graph(self.nodes.array(), roots.array(), accepting.array().astype(bool))

    cpdef int32_t combine(self, int32_t x, int32_t y, int depth) except? -1:
        """The product's reference for a reference of each DFA, as by the apply operation on decision diagrams."""
        cdef int verdicts
        if x < 0 and self.left.roots[~x] == x:  # a sink may settle the verdict alone
            verdicts = self.table >> 2 * self.left.accepting[~x] & 0b11
            if verdicts == 0 or verdicts == 0b11:
                return ~self.states.number(-1, -1, verdicts & 1)
        if y < 0 and self.right.roots[~y] == y:
            verdicts = self.table >> self.right.accepting[~y] & 0b101
            if verdicts == 0 or verdicts == 0b101:
                return ~self.states.number(-1, -1, verdicts & 1)
        if x < 0 and y < 0:
            return ~self.states.number(~x, ~y, 0)
        if depth > MAX_DEPTH:
            return on_a_fresh_stack(self.combine, x, y, 0)
        cdef int32_t pair = self.pairs.number(x, y, 0)
        if pair < self.results.count:
            return self.results.items[pair]
        self.results.append(0)
        cdef Node left = self.left.nodes[x] if x >= 0 else Node(INT32_MAX, x, x)
        cdef Node right = self.right.nodes[y] if y >= 0 else Node(INT32_MAX, y, y)
        cdef int32_t top = min(left.variable, right.variable)
        left = cofactors(left, top, x)
        right = cofactors(right, top, y)
        cdef int32_t low = self.combine(left.low, right.low, depth + 1)
        cdef int32_t high = self.combine(left.high, right.high, depth + 1)
        cdef int32_t result = low if low == high else self.nodes.number(top, low, high)
        self.results.items[pair] = result
        return result
