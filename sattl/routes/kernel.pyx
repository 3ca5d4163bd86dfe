"""Steps runs along routes from a pool. A state is 2 + window * route + the tasks done, or says how the run ended."""

from libc.stdint cimport int32_t, uint8_t, uint64_t
from libc.string cimport memcmp

from sattl.machines.kernel cimport TERMINATED, TRUNCATED, Kernel, Rows

import numpy as np

from sattl.routes.roles import Role

cpdef enum:
    FINISHED_STATE, FAILED_STATE, FIRST_ROUTE_STATE

cdef enum:  # the outcomes of a step, in the order of `RouteMachine`'s steps
    STEP, STAY, SUBGOAL, FINISH, HELD_OUT, VIOLATION, DEATH, LEFT, DIED_STAYING, WAS_FINISHED, HAD_FAILED

cdef uint8_t GOAL = Role.GOAL, FORBIDDEN = Role.FORBIDDEN


cdef class RouteKernel(Kernel):
    cdef const uint8_t[:, ::1] labels  # [label, atom]: whether it holds
    cdef const uint8_t[:, ::1] roles  # [state - FIRST_ROUTE_STATE, label]
    cdef const int32_t[::1] tasks_left  # per state
    cdef const uint8_t[::1] is_staying  # per state
    cdef const uint8_t[::1] has_arrived  # per state: whether it is staying after a goal

    def __init__(self, atoms, labels, roles, tasks_left, is_staying, has_arrived, steps):
        self.labels = labels
        self.roles = roles
        self.tasks_left = tasks_left
        self.is_staying = is_staying
        self.has_arrived = has_arrived
        super().__init__(atoms, np.array([FIRST_ROUTE_STATE], np.uint64), steps, None)

    cdef void advance(self, Rows rows, const uint8_t* labels, Py_ssize_t width) noexcept nogil:
        cdef Py_ssize_t run
        for run in range(rows.count):
            rows.outcomes[run] = self.read(rows.states + run * rows.stride, labels + run * width, rows.endings[run])

    cdef int32_t read(self, uint64_t* state, const uint8_t* label, uint8_t ending) noexcept nogil:
        if state[0] < FIRST_ROUTE_STATE:
            return WAS_FINISHED + state[0]
        cdef uint8_t role = self.roles[state[0] - FIRST_ROUTE_STATE, self.number_of(label)]
        cdef bint has_arrived = self.has_arrived[state[0]]
        if role == GOAL and self.tasks_left[state[0]] == 1:
            state[0] = FINISHED_STATE
            return FINISH
        if role == FORBIDDEN or ending == TERMINATED:
            state[0] = FAILED_STATE
            if has_arrived:
                return LEFT if role == FORBIDDEN else DIED_STAYING
            return VIOLATION if role == FORBIDDEN else DEATH
        if self.is_staying[state[0]]:
            if ending != TRUNCATED:
                return STAY
            state[0] = FINISHED_STATE
            return HELD_OUT
        state[0] += role == GOAL
        return SUBGOAL if role == GOAL else STEP

    cdef Py_ssize_t number_of(self, const uint8_t* label) noexcept nogil:
        cdef Py_ssize_t number
        for number in range(self.labels.shape[0]):
            if memcmp(&self.labels[number, 0], label, self.labels.shape[1]) == 0:
                return number
        return 0

    cdef int32_t distance_from(self, const uint64_t* state) noexcept nogil:
        return self.tasks_left[state[0]]

    cdef bint is_state(self, const uint64_t* state) noexcept:
        return state[0] < <uint64_t> self.tasks_left.shape[0]
