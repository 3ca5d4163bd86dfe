"""Decides satisfaction under all three readings while a trace streams past.

The task automaton commits to the first goal that it sees. These runs keep every possibility open.
"""

from libc.stdint cimport int32_t, uint8_t, uint64_t
from libc.string cimport memset

import numpy as np

from sattl.logic.semantics import READINGS

from sattl.machines.tasks.kernel cimport Code, TaskKernel, TaskRow, add_followers, holds, lowest_bit


cdef int NEXT_STEP = READINGS.index("next-step"), SAME_STEP = READINGS.index("same-step")


cdef class Verdicts:
    cdef TaskKernel kernel
    cdef uint64_t[:, ::1] live  # per reading, the tasks that are under way
    cdef uint64_t[:, ::1] opened  # per reading, the tasks that a goal has opened
    cdef uint8_t[::1] label
    cdef readonly Py_ssize_t steps
    cdef Py_ssize_t[3] satisfied
    cdef Py_ssize_t[3] lost
    cdef Py_ssize_t[3] setback
    cdef Py_ssize_t[3] furthest

    def __init__(self, TaskKernel kernel not None):
        self.kernel = kernel
        self.live = np.zeros((3, kernel.code.words), np.uint64)
        self.opened = np.zeros((3, kernel.code.words), np.uint64)
        self.label = np.zeros(len(kernel.columns) + 1, np.uint8)
        for reading in range(3):
            for word in range(kernel.code.words):
                self.live[reading, word] = kernel.code.sets[word]

    @property
    def satisfied_at(self):
        """Per reading, the step (from 1) at which the formula was fulfilled, or 0."""
        return tuple(self.satisfied)

    @property
    def lost_at(self):
        """Per reading, the step after which no task was under way any more, or 0."""
        return tuple(self.lost)

    @property
    def setback_at(self):
        """Per reading, the step that broke the safety condition of the furthest task begun, or 0."""
        return tuple(self.setback)

    def copy(self):
        cdef Verdicts twin = Verdicts(self.kernel)
        twin.live[:], twin.opened[:] = self.live, self.opened
        twin.steps, twin.satisfied, twin.lost = self.steps, self.satisfied, self.lost
        twin.setback, twin.furthest = self.setback, self.furthest
        return twin

    def step(self, label, bint end):
        cdef int reading
        self.kernel.encode(label, &self.label[0])
        self.steps += 1
        for reading in range(3):
            if not self.satisfied[reading] and not self.lost[reading]:
                self.advance(reading, end)

    cdef void advance(self, int reading, bint end) noexcept:
        cdef const Code* code = &self.kernel.code
        cdef uint64_t* live = &self.live[reading, 0]
        cdef uint64_t* opened = &self.opened[reading, 0]
        cdef const TaskRow* task
        cdef uint64_t bit, seen, alive = 0
        cdef int32_t word, number
        if reading == NEXT_STEP:  # under chop, an opened task may begin at any later step
            memset(opened, 0, 8 * code.words)
        for word in range(code.words):
            seen = 0
            while live[word] & ~seen:  # followers have higher numbers, so one pass finds them too
                bit = live[word] & ~seen
                number = 64 * word + lowest_bit(bit)
                task = &code.tasks[number]
                bit &= -bit
                seen |= bit
                if holds(code, task.goal if reading == NEXT_STEP else task.written_goal, &self.label[0], end):
                    if not add_followers(code, task, live if reading == SAME_STEP else opened):
                        self.satisfied[reading] = self.steps
                        return
                if not holds(code, task.safety, &self.label[0], end):
                    live[word] ^= bit
                if number >= self.furthest[reading]:
                    self.furthest[reading], self.setback[reading] = number, 0 if live[word] & bit else self.steps
            live[word] |= opened[word]
            alive |= live[word]
        if not alive:
            self.lost[reading] = self.steps
