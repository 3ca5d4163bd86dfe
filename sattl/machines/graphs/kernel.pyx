"""Steps a machine whose states are listed. Each has a decision diagram, which leads from a label to an edge."""

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from sattl.machines.kernel cimport ACCEPTING, FINISHED, GOES_ON, TERMINATED, Kernel, Rows, any_ends

import numpy as np


cdef enum:
    ENDINGS = 3
    MOST_TABULATED = 1 << 24  # pairs of a state and an atom

cpdef enum:
    UNREACHABLE = 1 << 30


cdef struct Test:  # a reference r is test r if r >= 0, and otherwise edge ~r
    int32_t atom
    int32_t if_false
    int32_t if_true


cdef struct Move:  # what an edge does, given the ending
    int32_t target
    int32_t outcome  # the next one is taken instead if the target is nearer to finishing


cdef class GraphKernel(Kernel):
    """The kernel of a `GraphMachine`, which makes its `arrays` and `for_ever`. The rest is as for `Kernel`."""

    cdef const int32_t[:, ::1] tests
    cdef const int32_t[::1] roots  # per state, a reference
    cdef const int32_t[:, :, ::1] moves  # [edge, ending]
    cdef const int32_t[::1] distances  # per state
    cdef const int32_t[:, ::1] jumps  # [state, guess - 1]: a state
    cdef int32_t for_ever  # an edge, or -1
    cdef const int32_t[:, :, ::1] table  # [state, 1 + atom]: what `take` gives for this atom alone, within an episode

    def __init__(self, atoms, start, arrays, for_ever, steps, shaping, functions):
        self.tests, self.roots, self.moves, self.distances, self.jumps = arrays
        self.for_ever = for_ever
        self.guesses = self.jumps.shape[1]
        self.table = None
        super().__init__(atoms, np.array([start], np.uint64), steps, shaping, functions)

    cdef void advance(self, Rows rows, const uint8_t* labels, Py_ssize_t width) noexcept nogil:
        cdef const Test* tests = self.first_test()
        cdef const Move* moves = <const Move*> &self.moves[0, 0, 0]
        cdef const int32_t* roots = &self.roots[0]
        cdef const int32_t* distances = &self.distances[0]
        cdef const uint8_t* label
        cdef uint64_t* state
        cdef Move move
        cdef int32_t reference
        cdef Py_ssize_t run
        for run in range(rows.count):
            label = labels + run * width
            state = rows.states + run * rows.stride
            reference = roots[state[0]]
            while reference >= 0:
                reference = tests[reference].if_true if label[tests[reference].atom] else tests[reference].if_false
            if rows.endings[run] == TERMINATED and self.ends_well(state[0], label, -1):
                reference = ~self.for_ever
            move = take(moves + ENDINGS * ~reference + rows.endings[run], state[0], distances)
            state[0] = move.target
            rows.outcomes[run] = move.outcome

    cdef int prepare_events(self) except -1:
        cdef Py_ssize_t state, letter, letters = len(self.columns) + 1
        cdef int32_t[:, :, ::1] table
        cdef Move move
        if self.table is None and self.roots.shape[0] * letters <= MOST_TABULATED:
            table = np.empty((self.roots.shape[0], letters, 2), np.int32)
            for state in range(self.roots.shape[0]):
                for letter in range(letters):
                    move = self.move_on_event(state, letter - 1, GOES_ON)
                    table[state, letter, 0] = move.target
                    table[state, letter, 1] = move.outcome
            self.table = table
        return 0

    cdef void advance_events(self, Rows rows, const int64_t* events) noexcept nogil:
        cdef Py_ssize_t run
        cdef uint64_t* state
        cdef Move move
        if self.table is not None and not any_ends(rows):
            look_up(rows, events, <const Move*> &self.table[0, 0, 0] + 1, self.table.shape[1])
            return
        for run in range(rows.count):
            state = rows.states + run * rows.stride
            move = self.move_on_event(state[0], events[run], rows.endings[run])
            state[0] = move.target
            rows.outcomes[run] = move.outcome

    cdef Move move_on_event(self, Py_ssize_t state, int64_t event, uint8_t ending) noexcept nogil:
        cdef int32_t edge = self.edge_on(state, NULL, event)
        if ending == TERMINATED and self.ends_well(state, NULL, event):
            edge = self.for_ever
        return take(<const Move*> &self.moves[edge, ending, 0], state, &self.distances[0])

    cdef inline int32_t edge_on(self, Py_ssize_t state, const uint8_t* label, int64_t event) noexcept nogil:
        """The edge that a `label` takes or, if that is NULL, the one atom `event`."""
        cdef const Test* tests = self.first_test()
        cdef int32_t atom, reference = self.roots[state]
        cdef bint holds
        while reference >= 0:
            atom = tests[reference].atom
            holds = atom == event if label == NULL else label[atom] != 0
            reference = tests[reference].if_true if holds else tests[reference].if_false
        return ~reference

    cdef bint ends_well(self, Py_ssize_t state, const uint8_t* label, int64_t event) noexcept nogil:
        """Whether a run over infinite traces, not yet over, can be accepted if this label repeats for ever.

        It follows the label to a cycle, which it finds as Brent (1980) does, and then tries each jump from there.
        """
        if self.for_ever < 0 or state >= self.roots.shape[0] - 2:
            return False
        cdef Py_ssize_t guess, anchor = -1, length = 0, left = 0
        cdef Move move
        cdef uint8_t flags = 0
        while state != anchor:
            if not left:
                anchor = state
                left = length = 2 * length + 1
                flags = 0
            move = (<const Move*> &self.moves[self.edge_on(state, label, event), 0, 0])[0]  # in mid-episode
            state = move.target
            flags |= self.results[move.outcome].flags
            left -= 1
        for guess in range(self.guesses if state < self.jumps.shape[0] else 0):
            if self.jumps[state, guess] != state and self.ends_well(self.jumps[state, guess], label, event):
                return True
        return flags & (ACCEPTING | FINISHED)

    cdef int32_t distance_from(self, const uint64_t* state) noexcept nogil:
        return self.distances[state[0]]

    cdef bint is_state(self, const uint64_t* state) noexcept:
        return state[0] < <uint64_t> self.roots.shape[0]

    cdef void jump(self, uint64_t* state, int32_t guess) noexcept nogil:
        if state[0] < <uint64_t> self.jumps.shape[0]:  # a run that is over stays so
            state[0] = self.jumps[state[0], guess - 1]

    cdef inline const Test* first_test(self) noexcept nogil:
        return <const Test*> &self.tests[0, 0] if self.tests.shape[0] else NULL


cdef inline void look_up(Rows rows, const int64_t* events, const Move* table, Py_ssize_t letters) noexcept nogil:
    """`table` points at the first state's entry for atom 0, so that -1 finds the empty label's."""
    cdef uint64_t* state = rows.states
    cdef Move move
    cdef Py_ssize_t run
    for run in range(rows.count):
        move = table[<Py_ssize_t> state[0] * letters + events[run]]
        state[0] = move.target
        rows.outcomes[run] = move.outcome
        state += rows.stride


cdef inline Move take(const Move* move, Py_ssize_t state, const int32_t* distances) noexcept nogil:
    return Move(move.target, move.outcome + (distances[move.target] < distances[state]))


def shorten(const int32_t[:, ::1] tests, const int32_t[::1] roots, const int32_t[::1] targets, int32_t[::1] distances):
    """Lower each state's distance to the least that any labels achieve.

    A step counts once for each atom that it needs, and at least once. Otherwise `F a & F b` would be
    one step from finishing before `a` as after it.
    """
    cdef Py_ssize_t index, edges = targets.shape[0]
    cdef int32_t[:, ::1] costs = np.empty((2, edges + tests.shape[0]), np.int32)
    cdef int32_t* paid = &costs[0, 0] + edges  # by reference: the rest of the way, if this step has an atom already
    cdef int32_t* unpaid = &costs[1, 0] + edges  # and if it has none yet
    cdef bint changed = True
    while changed:
        PyErr_CheckSignals()
        for index in range(edges):
            paid[~index] = distances[targets[index]]
            unpaid[~index] = paid[~index] + 1
        for index in range(tests.shape[0]):
            paid[index] = min(paid[tests[index, 1]], 1 + paid[tests[index, 2]])
            unpaid[index] = min(unpaid[tests[index, 1]], 1 + paid[tests[index, 2]])
        changed = False
        for index in range(roots.shape[0]):
            changed |= unpaid[roots[index]] < distances[index]
            distances[index] = min(distances[index], unpaid[roots[index]])
