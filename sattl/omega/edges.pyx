"""The loops over an automaton's edges: listing, redirecting and merging them, and finding their cycles.

`nodes` are the decision diagrams of a `Graph`. A reference r is node r if r >= 0, and otherwise leaf ~r.
"""

cimport cython
from libc.stdint cimport INT32_MAX, int32_t

from sattl.dfa.triples cimport IntVector, Node, Triples, address, zeros

import numpy as np

from sattl.dfa.algebra import quotient
from sattl.dfa.graph import Graph


@cython.final
cdef class Leaves:
    """Lists the leaves of diagrams, and copies diagrams with other leaves into one new table.

    Args:
        nodes: those of the diagrams.
        count: a bound on the leaves' numbers.
        budget: its `edges` bound the leaves that are listed in all, and its `nodes` the copies.
    """

    cdef object source, budget
    cdef const Node* nodes
    cdef int32_t count, node_count, walks
    cdef Py_ssize_t allowance  # of leaves
    cdef IntVector visits, images  # by reference, from the last leaf on: the last walk that met it, and its copy
    cdef IntVector order, pending
    cdef Triples copies

    def __init__(self, nodes, int32_t count, budget):
        self.source = nodes
        self.nodes = <Node*> address(nodes)
        self.node_count = len(nodes)
        self.count = count
        self.budget = budget
        self.allowance = budget.edges
        self.copies = Triples(budget, budget.nodes)
        self.visits = zeros(count + self.node_count)
        self.images = zeros(count + self.node_count)
        self.order = IntVector()
        self.pending = IntVector()

    def of(self, int32_t root):
        """The leaves of a diagram. Those that are reached with atoms false come first."""
        self.walk(root)
        leaves = [~reference for reference in self.order.items[:self.order.count] if reference < 0]
        self.allowance -= len(leaves)
        if self.allowance < 0:
            raise self.budget.exceeded()
        return leaves

    cdef int32_t copy(self, int32_t root, dict renamed) except? -1:
        """A reference into `copies` for the diagram in which each leaf is replaced by its value in `renamed`."""
        cdef int32_t* images = self.images.items + self.count
        cdef int32_t reference, low, high
        cdef Node node
        self.walk(root)
        for reference in self.order.items[:self.order.count]:
            if reference < 0:
                images[reference] = ~<int32_t> renamed[~reference]
            else:
                node = self.nodes[reference]
                low = images[node.low]
                high = images[node.high]
                images[reference] = low if low == high else self.copies.number(node.variable, low, high)
        return images[root]

    cdef int walk(self, int32_t root) except -1:
        """Put a diagram's references in `order`, each after those that it refers to."""
        cdef int32_t* visits = self.visits.items + self.count
        cdef int32_t reference
        if not -self.count <= root < self.node_count:
            raise IndexError(root)
        self.walks += 1
        self.order.count = 0
        self.pending.append(root)
        while self.pending.count:
            reference = self.pending.items[self.pending.count - 1]
            if reference >= 0 and visits[self.nodes[reference].low] != self.walks:
                self.pending.append(self.nodes[reference].low)
            elif reference >= 0 and visits[self.nodes[reference].high] != self.walks:
                self.pending.append(self.nodes[reference].high)
            else:
                visits[reference] = self.walks
                self.order.append(reference)
                self.pending.count -= 1
        return 0


def assemble(Leaves leaves not None, start, row_of, budget):
    """A new automaton, of the states that can be reached from the key `start`, with those that act alike merged.

    Args:
        leaves: has the diagrams of another automaton.
        start: any value that can be hashed.
        row_of: gives, for a key, the root of one of those diagrams; by each of its leaves, the key that the edge is to
            lead to, and its marks; and the keys that it can jump to.
        budget: bounds the states.

    Returns:
        The fields of `Edges`, and then each state's jumps.
    """
    cdef dict numbers = {(start, 0): 0}  # of the edges, by key and marks
    cdef dict roots = {}, jumps = {}  # by key; a jump is given by an edge that leads to the same state
    cdef dict edges
    cdef list queue = [start]
    for key in queue:
        if key not in roots:
            root, edges, targets = row_of(key)
            roots[key] = leaves.copy(root, {leaf: numbers.setdefault(edges[leaf], len(numbers)) for leaf in edges})
            jumps[key] = [numbers.setdefault((target, 0), len(numbers)) for target in targets]
            queue += [edge[0] for edge in edges.values()]
            queue += targets
            if len(roots) > budget.states:
                raise budget.exceeded()

    # What a jump leads to is deterministic. So a first merge, blind to jumps, tells which jumps are the same.
    cdef list keys = [edge[0] for edge in numbers], marks = [edge[1] for edge in numbers]
    cdef list options = [None] * len(keys), classes, merged_roots
    graph = Graph(leaves.copies.array(), np.array([roots[key] for key in keys], np.int32), np.zeros(len(keys), bool))
    reduced, classes = merged(graph, marks, budget)
    if any(jumps.values()):
        merged_roots = reduced.roots.tolist()
        options = [frozenset([merged_roots[classes[edge]] for edge in jumps[key]]) for key in keys]
        reduced, classes = merged(graph, list(zip(marks, options)), budget)

    merged_roots = reduced.roots.tolist()
    cdef dict states = {}  # by root and jumps
    cdef list state_of = [states.setdefault((merged_roots[own], to), len(states)) for own, to in zip(classes, options)]
    return (
        reduced.nodes,
        [state[0] for state in states],
        list(dict(zip(classes, state_of)).values()),
        list(dict(zip(classes, marks)).values()),
        [sorted({state_of[edge] for edge in jumps[key]}) for key in dict(zip(state_of, keys)).values()],
    )


def merged(graph, list colours not None, budget):
    """`quotient`, for colours of any kind. The new states are numbered in order of their first members."""
    cdef dict numbers = {}
    cdef IntVector numbered = IntVector()
    for colour in colours:
        numbered.append(numbers.setdefault(colour, len(numbers)))
    graph, classes = quotient(graph, numbered.array(), budget)
    return graph, classes.tolist()


def components(list sources not None, list targets not None, edges):
    """The strongly connected components of some edges (Tarjan 1972), each after those that it leads to.

    Args:
        sources, targets: per edge, a state.
        edges: the numbers of those to take.

    Returns:
        For each component, the list of its states and the list of the edges within it.
    """
    cdef dict numbers = {}  # of the states that occur, from 0
    cdef list taken = list(edges)
    cdef IntVector tails = IntVector(), heads = IntVector()  # by place in `taken`
    cdef int32_t place, state, head, visited = 0, start, member
    for edge in taken:
        tails.append(numbers.setdefault(sources[edge], len(numbers)))
        heads.append(numbers.setdefault(targets[edge], len(numbers)))
    cdef list names = list(numbers), found = [], members
    cdef int32_t count = len(names)

    # A state's edges are a linked list, in which 1 + a place stands for that edge, and 0 for none.
    cdef IntVector untried = zeros(count), following = zeros(tails.count)
    for place in range(tails.count - 1, -1, -1):
        following.items[place] = untried.items[tails.items[place]]
        untried.items[tails.items[place]] = place + 1

    cdef IntVector times = zeros(count), lows = zeros(count), homes = zeros(count)
    cdef IntVector path = IntVector(), unplaced = IntVector()
    for start in range(count):
        if not times.items[start]:
            path.append(start)
        while path.count:
            state = path.items[path.count - 1]
            if not times.items[state]:
                visited += 1
                times.items[state] = lows.items[state] = visited
                unplaced.append(state)
            place = untried.items[state] - 1
            if place >= 0:
                head = heads.items[place]
                if times.items[head]:
                    lows.items[state] = min(lows.items[state], lows.items[head])
                    untried.items[state] = following.items[place]
                else:
                    path.append(head)
                continue
            path.count -= 1
            if lows.items[state] == times.items[state]:
                members = []
                member = -1
                while member != state:
                    unplaced.count -= 1
                    member = unplaced.items[unplaced.count]
                    lows.items[member] = INT32_MAX
                    homes.items[member] = len(found)
                    members.append(names[member])
                found.append((members, []))
    for place in range(tails.count):
        if homes.items[tails.items[place]] == homes.items[heads.items[place]]:
            found[homes.items[tails.items[place]]][1].append(taken[place])
    return found
