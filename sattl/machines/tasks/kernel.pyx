"""The rules of the task automaton. A state is two sets of tasks: those offered, then those still safe.

No task is safe once the run is over. If it finished, none is offered either.
"""

from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memset

from sattl.machines.kernel cimport GOES_ON, TERMINATED, Kernel, Rows, any_ends

import numpy as np


cdef class TaskKernel(Kernel):
    """Steps runs of one formula's task automaton.

    Args:
        program: what `compile_program` returns.
        steps: the `Step` of each outcome in kernel.pxd.
        shaping: a `Shaping`, or None.
        fatal: whether a violation fails the run.
    """

    def __init__(self, program, steps, shaping, bint fatal):
        cdef const int32_t[:, ::1] tests = program.tests, tasks = program.tasks
        cdef const uint64_t[::1] sets = program.sets
        self.program = program
        self.fatal = fatal
        self.guards = None
        self.code.count = tasks.shape[0]
        self.code.words = (tasks.shape[0] + 63) // 64
        self.code.tests = <const Test*> &tests[0, 0] if tests.shape[0] else NULL
        self.code.tasks = <const TaskRow*> &tasks[0, 0]
        self.code.sets = &sets[0]
        super().__init__(program.atoms, np.tile(program.sets[:self.code.words], 2), steps, shaping)

    def goal_holds(self, Py_ssize_t task, label, bint end):
        """Whether a label completes the task with this number. `end` says if the step is the last."""
        cdef uint8_t[::1] row = np.zeros(len(self.columns) + 1, np.uint8)
        self.encode(label, &row[0])
        return 0 <= task < self.code.count and holds(&self.code, self.code.tasks[task].goal, &row[0], end)

    cdef void advance(self, Rows rows, const uint8_t* labels, Py_ssize_t width) noexcept nogil:
        cdef Code code = self.code
        cdef Py_ssize_t run
        cdef uint64_t* state
        cdef int32_t outcome
        for run in range(rows.count):
            state = rows.states + run * rows.stride
            outcome = evaluate(&code, state, labels + run * width, rows.endings[run] != GOES_ON)
            rows.outcomes[run] = settle(outcome, state, code.words, rows.endings[run], self.fatal)

    cdef int prepare_events(self) except -1:
        if self.guards is None:
            self.guards = tabulate_guards(&self.code, len(self.columns))
        return 0

    cdef void advance_events(self, Rows rows, const int64_t* events) noexcept nogil:
        cdef Py_ssize_t run
        cdef Code code = self.code
        cdef bint endings = any_ends(rows)
        if code.words == 1 and not endings:  # constants, so that the compiler drops the loops over words
            look_up(&code, 1, False, rows, &self.guards[0, 0, 0, 0], events)
        elif code.words == 1:
            look_up(&code, 1, True, rows, &self.guards[0, 0, 0, 0], events)
        else:
            look_up(&code, code.words, True, rows, &self.guards[0, 0, 0, 0], events)
        if not self.fatal and not endings:
            return
        for run in range(rows.count):
            rows.outcomes[run] = settle(
                rows.outcomes[run], rows.states + run * rows.stride, self.code.words, rows.endings[run], self.fatal
            )

    cdef int32_t distance_from(self, const uint64_t* state) noexcept nogil:
        cdef int32_t word, least = INT32_MAX
        cdef uint64_t rest
        for word in range(self.code.words):
            rest = state[self.code.words + word]
            while rest:
                least = min(least, self.code.tasks[64 * word + lowest_bit(rest)].distance)
                rest &= rest - 1
        return 0 if least == INT32_MAX else least

    cdef bint is_state(self, const uint64_t* state) noexcept:
        """Whether neither set has a bit past the last task."""
        cdef int32_t last = self.code.words - 1
        return not (state[last] | state[self.code.words + last]) >> 1 >> (self.code.count - 1) % 64


cdef inline int32_t evaluate(const Code* code, uint64_t* offered, const uint8_t* label, bint end) noexcept nogil:
    """Step one run in place, by testing the conditions of each safe task, and return the outcome."""
    cdef uint64_t* safe = offered + code.words
    cdef int32_t word, task
    cdef uint64_t rest, alive = 0, remaining = 0
    cdef bint reached = False
    for word in range(code.words):
        rest = safe[word]
        alive |= rest
        while rest:
            task = 64 * word + lowest_bit(rest)
            if holds(code, code.tasks[task].goal, label, end):
                if not reached:
                    memset(offered, 0, 8 * code.words)
                    reached = True
                if not add_followers(code, &code.tasks[task], offered):
                    memset(offered, 0, 16 * code.words)
                    return FINISH
            elif not holds(code, code.tasks[task].safety, label, end):
                safe[word] ^= rest & -rest
            rest &= rest - 1
        remaining |= safe[word]
    if not alive:
        return over(offered, code.words)
    if remaining and not reached:
        return STEP
    for word in range(code.words):
        safe[word] = offered[word]
    return GOAL if reached else VIOLATION


cdef inline void look_up(
    const Code* code, Py_ssize_t words, bint may_end, Rows rows, const uint64_t* guards, const int64_t* events
) noexcept nogil:
    """`evaluate` for runs whose labels have one atom at most.

    It works on whole words of the table of guards, so that its cost does not grow with the tasks under way.
    """
    cdef const uint64_t* goals
    cdef uint64_t* offered
    cdef uint64_t* safe
    cdef uint64_t alive, reached, remaining
    cdef Py_ssize_t run, word
    for run in range(rows.count):
        goals = guards + (2 * (events[run] + 1) + (may_end and rows.endings[run] != GOES_ON)) * 2 * words
        offered = rows.states + run * rows.stride
        safe = offered + words
        alive = reached = remaining = 0
        for word in range(words):
            alive |= safe[word]
            reached |= safe[word] & goals[word]
            remaining |= safe[word] & goals[words + word]
        if reached or not alive:
            rows.outcomes[run] = hand_over(code, words, offered, safe, goals) if alive else over(offered, words)
            continue
        for word in range(words):
            safe[word] = safe[word] & goals[words + word] | offered[word] & -<uint64_t> (remaining == 0)
        rows.outcomes[run] = STEP if remaining else VIOLATION


cdef inline int32_t hand_over(
    const Code* code, Py_ssize_t words, uint64_t* offered, uint64_t* safe, const uint64_t* goals
) noexcept nogil:
    """Offer the followers of each safe task whose goal is reached, or finish if one has none."""
    cdef uint64_t reached
    cdef int32_t word
    cdef bint followed = True
    memset(offered, 0, 8 * words)
    for word in range(words):
        reached = safe[word] & goals[word]
        while reached:
            followed &= add_followers(code, &code.tasks[64 * word + lowest_bit(reached)], offered)
            reached &= reached - 1
    for word in range(words):
        safe[word] = offered[word] = offered[word] if followed else 0
    return GOAL if followed else FINISH


cdef inline int32_t over(const uint64_t* offered, Py_ssize_t words) noexcept nogil:
    """The outcome of a step after the run has ended. It had failed if tasks are still offered."""
    cdef Py_ssize_t word
    for word in range(words):
        if offered[word]:
            return OVER + OUTCOMES
    return OVER


cdef inline int32_t settle(
    int32_t outcome, uint64_t* state, Py_ssize_t words, uint8_t ending, bint fatal
) noexcept nogil:
    """Fail a run whose violation is fatal, or that terminates unfinished. The latter's state says what was left."""
    if fatal and outcome == VIOLATION:
        memset(state + words, 0, 8 * words)
        return outcome + OUTCOMES
    return outcome + OUTCOMES if ending == TERMINATED and outcome < FINISH else outcome


cdef object tabulate_guards(const Code* code, Py_ssize_t atoms):
    """The sets of tasks whose conditions hold on each label of one atom: [1 + atom, end, goal or safety, word]."""
    cdef uint64_t[:, :, :, ::1] guards = np.zeros((atoms + 1, 2, 2, code.words), np.uint64)
    cdef uint8_t[::1] label = np.zeros(atoms + 2, np.uint8)
    cdef Py_ssize_t letter, end, task
    cdef uint64_t bit
    for letter in range(atoms + 1):
        label[letter] = True
        for end in range(2):
            for task in range(code.count):
                bit = <uint64_t> 1 << (task & 63)
                guards[letter, end, 0, task >> 6] |= bit * holds(code, code.tasks[task].goal, &label[1], end)
                guards[letter, end, 1, task >> 6] |= bit * holds(code, code.tasks[task].safety, &label[1], end)
        label[letter] = False
    return guards.base
