"""The one search of a product of poses and machine states.

It is dynamic programming forwards in time. A layer holds the nodes that some plan reaches in so many steps, each with
the best gain of any such plan. A node is dropped if no rest of it could beat a whole plan already found.
"""

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.stdlib cimport calloc, free, realloc


cdef struct Entry:  # of a layer
    int32_t row
    int32_t pose
    double gain


cdef class Objective:
    """What to search for. The first three arrays are [row, whether time is up, label].

    Args:
        successors: the next row.
        gains: what the step adds to a plan's worth. Minus infinity bars it.
        stops: whether the step ends the run.
        jumps: [row, guess]: the row in which the label is read. Guess 0 is none.
        ceilings: per row, the most that the rest of a plan can add.
        may_revisit: whether a node can be worth reaching later than it was first reached.
    """

    cdef const int32_t[:, :, ::1] successors
    cdef const double[:, :, ::1] gains
    cdef const uint8_t[:, :, ::1] stops
    cdef const int32_t[:, ::1] jumps
    cdef const double[::1] ceilings
    cdef bint may_revisit

    def __init__(self, successors, gains, stops, jumps, ceilings, may_revisit):
        self.successors = successors
        self.gains = gains
        self.stops = stops
        self.jumps = jumps
        self.ceilings = ceilings
        self.may_revisit = may_revisit

    def best_path(self, const Py_ssize_t[:, ::1] moves, const uint8_t[::1] labels, int pose, int row, int steps):
        """The actions of the best plan that ends the run or takes all the `steps`, or None if all are barred.

        With n moves, action i is move i % n after guess i // n.
        """
        cdef Py_ssize_t poses = moves.shape[0], ways = moves.shape[1], actions = ways * self.jumps.shape[1]
        cdef Search search = Search(self.successors.shape[0] * poses)
        cdef Py_ssize_t index, guess, move, node, edge, best_edge = -1
        cdef double gain, best_gain = -INFINITY
        cdef Entry entry
        cdef int step, is_last, label, reading
        search.offer(row * poses + pose, Entry(row, pose, 0), -1, False)
        for step in range(1, steps + 1):
            PyErr_CheckSignals()
            if not search.next_layer(actions):
                break
            is_last = step == steps
            for index in range(search.size):
                entry = search.layer[index]
                if entry.gain + self.ceilings[entry.row] <= best_gain:
                    continue
                for guess in range(self.jumps.shape[1]):
                    reading = self.jumps[entry.row, guess]
                    for move in range(0 if guess and reading == entry.row else ways):
                        pose = moves[entry.pose, move]
                        label = labels[pose]
                        row = self.successors[reading, is_last, label]
                        gain = entry.gain + self.gains[reading, is_last, label]
                        edge = (search.first - search.size + index) * actions + guess * ways + move
                        if is_last or self.stops[reading, is_last, label]:
                            if gain > best_gain:
                                best_gain = gain
                                best_edge = edge
                        elif gain > -INFINITY:
                            node = row * poses + pose
                            search.offer(node, Entry(row, pose, gain), edge, self.may_revisit)
        return search.retrace(best_edge, actions) if best_edge >= 0 else None


cdef class Search:
    """One search's memory. Entries are numbered through all the layers, and an edge is entry * actions + action."""

    cdef int64_t* latest  # per node, 1 + the number of its last entry
    cdef int64_t* arrivals  # per entry, the edge that led to it
    cdef Entry* layer  # the one being expanded
    cdef Entry* coming  # the one being filled
    cdef Py_ssize_t size  # of `layer`
    cdef Py_ssize_t first  # the number of the first entry of `coming`
    cdef Py_ssize_t count  # of all entries
    cdef Py_ssize_t room  # in `arrivals`

    def __cinit__(self, Py_ssize_t nodes):
        self.latest = <int64_t*> checked(calloc(nodes, sizeof(int64_t)))
        self.reserve(1)

    def __dealloc__(self):
        free(self.latest)
        free(self.arrivals)
        free(self.layer)
        free(self.coming)

    cdef int reserve(self, Py_ssize_t entries) except -1:
        self.coming = <Entry*> checked(realloc(self.coming, entries * sizeof(Entry)))
        if self.count + entries > self.room:
            self.room = 2 * (self.count + entries)
            self.arrivals = <int64_t*> checked(realloc(self.arrivals, self.room * sizeof(int64_t)))
        return 0

    cdef int next_layer(self, Py_ssize_t actions) except -1:
        """Returns whether the layer to expand has any entry."""
        self.layer, self.coming = self.coming, self.layer
        self.size = self.count - self.first
        self.first = self.count
        self.reserve(self.size * actions + 1)
        return self.size > 0

    cdef inline void offer(self, Py_ssize_t node, Entry entry, int64_t edge, bint may_revisit) noexcept:
        cdef int64_t number = self.latest[node] - 1
        if number >= self.first:
            if entry.gain <= self.coming[number - self.first].gain:
                return
        elif number >= 0 and not may_revisit:
            return
        else:
            number = self.count
            self.count += 1
            self.latest[node] = number + 1
        self.coming[number - self.first] = entry
        self.arrivals[number] = edge

    cdef list retrace(self, int64_t edge, Py_ssize_t actions):
        path = []
        while edge >= 0:
            path.append(edge % actions)
            edge = self.arrivals[edge // actions]
        return path[::-1]


cdef void* checked(void* memory) except NULL:
    if memory == NULL:
        raise MemoryError
    return memory
