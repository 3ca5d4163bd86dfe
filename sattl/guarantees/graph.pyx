"""The loops over a Markov decision process that sparse matrices have no operation for."""

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t

import numpy as np


cdef class MdpGraph:
    """A Markov decision process. Each state has some choices, and each choice is a distribution over states.

    A set of states or of choices is a Boolean array.

    Args:
        matrix: a SciPy CSR array [choice, state] of chances, with no stored zeros.
        first: the choices of state s are the rows from `first[s]` up to `first[s + 1]`. It may have none.

    Attributes:
        owners: per choice, its state.
    """

    cdef readonly object matrix, first, owners
    cdef readonly Py_ssize_t size
    cdef const int32_t[::1] choice_bounds, owner, target_bounds, target
    cdef const double[::1] chance
    cdef int32_t[::1] entry_bounds, entry  # by state, the choices that can lead to it

    def __init__(self, matrix, first):
        self.matrix = matrix
        self.size = len(first) - 1
        self.choice_bounds = self.first = np.asarray(first, np.int32)
        self.owner = self.owners = np.repeat(np.arange(self.size, dtype=np.int32), np.diff(first))
        self.target_bounds = np.asarray(matrix.indptr, np.int32)
        self.target = np.asarray(matrix.indices, np.int32)
        self.chance = matrix.data
        self.entry = None

    def components(self, const uint8_t[::1] allowed, const uint8_t[::1] roots):
        """Per state, its strongly connected component under the `allowed` choices; -1 if no root leads to it.

        No step leads to a component with a higher number. The algorithm is Tarjan's (1972).
        """
        numbers = np.full(self.size, -1, np.int32)
        cdef int32_t[::1] component = numbers
        cdef int32_t[::1] found = np.zeros(self.size, np.int32)  # when the search came to each state, from 1
        cdef int32_t[::1] low = np.empty(self.size, np.int32)
        cdef int32_t[::1] unplaced = np.empty(self.size, np.int32)
        cdef int32_t[:, ::1] path = np.empty((self.size + 1, 3), np.int32)  # a state, a choice and a transition
        cdef int32_t root, state, choice, at, other, depth, time = 0, waiting = 0, count = 0
        for root in range(self.size):
            if not roots[root] or found[root]:
                continue
            depth = 0
            state = root
            while True:
                if not found[state]:
                    time += 1
                    found[state] = low[state] = time
                    unplaced[waiting] = state
                    waiting += 1
                    choice = self.choice_bounds[state]
                    at = self.target_bounds[choice]
                if choice < self.choice_bounds[state + 1]:
                    if at == self.target_bounds[choice + 1] or not allowed[choice]:
                        choice += 1
                        at = self.target_bounds[choice]
                    elif found[self.target[at]]:
                        other = self.target[at]
                        if component[other] < 0:
                            low[state] = min(low[state], low[other])
                        at += 1
                    else:  # the same transition is looked at again on the way back
                        path[depth, 0], path[depth, 1], path[depth, 2] = state, choice, at
                        depth += 1
                        state = self.target[at]
                    continue
                if low[state] == found[state]:
                    while component[state] < 0:
                        waiting -= 1
                        component[unplaced[waiting]] = count
                    count += 1
                if not depth:
                    break
                depth -= 1
                state, choice, at = path[depth, 0], path[depth, 1], path[depth, 2]
        return numbers

    def staying(self, const int32_t[::1] groups):
        """The choices that cannot lead out of their state's group, given a group's number for each state."""
        result = np.ones(self.owner.shape[0], bool)
        cdef uint8_t[::1] stays = result
        cdef Py_ssize_t choice, at
        for choice in range(self.owner.shape[0]):
            for at in range(self.target_bounds[choice], self.target_bounds[choice + 1]):
                stays[choice] &= groups[self.target[at]] == groups[self.owner[choice]]
        return result

    def avoiding(self, allowed, bad):
        """Those of the `allowed` choices after which more of them can keep out of the `bad` states for ever."""
        self.list_entries()
        result = allowed & ~bad[self.owners]
        cdef uint8_t[::1] kept = result
        cdef int32_t[::1] left = np.bincount(self.owners[result], minlength=self.size).astype(np.int32)
        cdef int32_t[::1] queue = self.queue_of(bad)
        cdef Py_ssize_t at, done = 0, count = np.count_nonzero(bad)
        cdef int32_t choice
        while done < count:
            for at in range(self.entry_bounds[queue[done]], self.entry_bounds[queue[done] + 1]):
                choice = self.entry[at]
                if kept[choice]:
                    kept[choice] = False
                    left[self.owner[choice]] -= 1
                    if not left[self.owner[choice]]:
                        queue[count] = self.owner[choice]
                        count += 1
            done += 1
        return result

    def approach(self, const uint8_t[::1] allowed, goals):
        """Per state, an `allowed` choice that may lead nearer to the `goals`; -1 in those and where none does.

        Of several it is the one that is nearest on average, so that a policy which takes them does not drift away.
        """
        self.list_entries()
        cdef int32_t[::1] distance = goals.astype(np.int32)  # from 1, and 0 where no way is known
        cdef int32_t[::1] queue = self.queue_of(goals)
        cdef Py_ssize_t at, done = 0, count = np.count_nonzero(goals)
        cdef int32_t choice, state
        while done < count:
            for at in range(self.entry_bounds[queue[done]], self.entry_bounds[queue[done] + 1]):
                state = self.owner[self.entry[at]]
                if allowed[self.entry[at]] and not distance[state]:
                    distance[state] = distance[queue[done]] + 1
                    queue[count] = state
                    count += 1
            done += 1

        cdef double[::1] nearness = np.zeros(self.owner.shape[0])
        cdef int32_t after
        cdef bint nears
        for choice in range(self.owner.shape[0]):
            nears = False
            for at in range(self.target_bounds[choice], self.target_bounds[choice + 1]):
                after = distance[self.target[at]] or count + 1
                nears |= after < distance[self.owner[choice]]
                nearness[choice] -= self.chance[at] * after
            if not (nears and allowed[choice]):
                nearness[choice] = -INFINITY
        return self.best(nearness)

    def best(self, const double[::1] worth):
        """Per state, the first of its choices that has the greatest `worth`; -1 if it has none of finite worth."""
        result = np.full(self.size, -1, np.int32)
        cdef int32_t[::1] chosen = result
        cdef Py_ssize_t state, choice
        cdef double most
        for state in range(self.size):
            most = -INFINITY
            for choice in range(self.choice_bounds[state], self.choice_bounds[state + 1]):
                if worth[choice] > most:
                    most = worth[choice]
                    chosen[state] = choice
        return result

    cpdef double tighten(
        self, const int32_t[::1] states, double[:, ::1] bounds, double margin, double gap, int sweeps
    ) except -1:
        """Gauss-Seidel value iteration on some states' `bounds` [state, lower or upper], in place.

        It stops after `sweeps`, or once no two bounds are more than `gap` apart, and returns the widest gap. Each step
        costs the lower bound a `margin`, so that rounding cannot raise it.
        """
        cdef Py_ssize_t index, state, choice, at
        cdef double lower, upper, best_lower, best_upper, widest = 1
        for _ in range(sweeps):
            PyErr_CheckSignals()
            widest = 0
            for index in range(states.shape[0]):
                state = states[index]
                best_lower = best_upper = 0
                for choice in range(self.choice_bounds[state], self.choice_bounds[state + 1]):
                    lower = upper = 0
                    for at in range(self.target_bounds[choice], self.target_bounds[choice + 1]):
                        lower += self.chance[at] * bounds[self.target[at], 0]
                        upper += self.chance[at] * bounds[self.target[at], 1]
                    best_lower = max(best_lower, lower)
                    best_upper = max(best_upper, upper)
                bounds[state, 0] = max(bounds[state, 0], best_lower - margin)
                bounds[state, 1] = min(bounds[state, 1], best_upper)
                widest = max(widest, bounds[state, 1] - bounds[state, 0])
            if widest <= gap:
                break
        return widest

    cdef queue_of(self, states):
        """An array with room for every state, which begins with these."""
        return np.resize(np.flatnonzero(states).astype(np.int32), self.size)

    cdef int list_entries(self) except -1:
        cdef Py_ssize_t choice, at
        if self.entry is not None:
            return 0
        cdef int32_t[::1] bounds = np.zeros(self.size + 1, np.int32)
        for at in range(self.target.shape[0]):
            bounds[self.target[at]] += 1
        self.entry_bounds = np.cumsum(bounds, dtype=np.int32)  # each is an end, until its entries are filled in
        self.entry = np.empty(self.target.shape[0], np.int32)
        for choice in range(self.owner.shape[0]):
            for at in range(self.target_bounds[choice], self.target_bounds[choice + 1]):
                self.entry_bounds[self.target[at]] -= 1
                self.entry[self.entry_bounds[self.target[at]]] = choice
        return 0
