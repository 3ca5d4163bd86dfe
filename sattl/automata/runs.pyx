"""Many runs of the task automaton, stepped without the GIL."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memset

from sattl.automata.kernel cimport (
    FINISH, GOAL, OVER, STEP, VIOLATION, Code, Program, add_followers, advance, holds, lowest_bit, restart,
)

import numpy as np

from sattl.errors import SattlError


cdef class Runs:
    """Many runs, each with a program of its own. `sets[run]` is its offered and its safe tasks."""

    cdef list programs
    cdef uint8_t[:, ::1] codes  # a `Code` per run
    cdef uint64_t[:, :, ::1] state
    cdef int32_t[::1] chosen
    cdef bint alike  # whether all runs still have one program
    cdef uint64_t[:, :, :, ::1] guards
    cdef readonly Py_ssize_t width  # the most atoms in any program so far

    def __init__(self, list programs not None, sets=None):
        self.programs = list(programs)
        self.codes = np.zeros((len(programs), sizeof(Code)), np.uint8)
        self.state = np.zeros((len(programs), 2, 1), np.uint64)
        self.chosen, self.guards = np.empty(len(programs), np.int32), None
        self.alike = len(set(map(id, programs))) == 1
        for run, program in enumerate(programs):
            self.assign(run, program)
        if sets is not None:
            self.sets[:] = sets[:, :, :self.sets.shape[2]]

    @property
    def sets(self):
        return self.state.base

    def __reduce__(self):
        return Runs, (self.programs, self.sets)

    def assign(self, Py_ssize_t run, Program program not None):
        """Start `run` afresh on `program`."""
        if not 0 <= run < len(self.programs):
            raise SattlError(f"there is no run {run} among {len(self.programs)}")
        if program.code.words > self.sets.shape[2]:
            self.state = np.pad(self.sets, [(0, 0), (0, 0), (0, program.code.words - self.sets.shape[2])])
        self.sets[run] = 0
        cdef uint8_t[:, ::1] codes = self.codes
        cdef uint64_t[:, :, ::1] sets = self.state
        self.alike &= self.programs[run] is program
        self.programs[run] = program
        self.width = max(self.width, len(program.columns))
        (<Code*> &codes[run, 0])[0] = program.code
        restart(&program.code, &sets[run, 0, 0], &sets[run, 1, 0])

    def restart(self, const uint8_t[::1] which):
        cdef const uint8_t[:, ::1] codes = self.codes
        cdef uint64_t[:, :, ::1] sets = self.state
        cdef Py_ssize_t run, index, count = 0
        self.check_rows(which.shape[0])
        cdef int32_t[::1] chosen = self.chosen
        with nogil:
            for run in range(which.shape[0]):  # listed first, since a branch per run could not be predicted
                chosen[count] = run
                count += which[run] != 0
            for index in range(count):
                run = chosen[index]
                restart(<const Code*> &codes[run, 0], &sets[run, 0, 0], &sets[run, 1, 0])

    def encode(self, steps):
        """The label matrix for one collection of names per run."""
        self.check_rows(len(steps))
        cdef uint8_t[:, ::1] labels = np.zeros((len(steps), self.width + 1), np.uint8)
        for run in range(len(self.programs)):
            (<Program> self.programs[run]).encode(steps[run], &labels[run, 0])
        return labels.base

    def step(self, const uint8_t[:, ::1] labels, const uint8_t[::1] ends):
        """Returns each run's outcome. Column j of a row of `labels` is atom j of that run's program."""
        self.check_rows(labels.shape[0])
        self.check_rows(ends.shape[0])
        if labels.shape[1] < self.width:
            raise SattlError(f"the labels have {labels.shape[1]} columns, but there are {self.width} atoms")
        cdef const uint8_t[:, ::1] codes = self.codes
        cdef uint64_t[:, :, ::1] sets = self.state
        cdef uint8_t[::1] outcomes = np.empty(labels.shape[0], np.uint8)
        cdef Py_ssize_t run
        cdef int32_t completed
        with nogil:
            for run in range(labels.shape[0]):
                outcomes[run] = advance(
                    <const Code*> &codes[run, 0], &sets[run, 0, 0], &sets[run, 1, 0],
                    &labels[run, 0] if self.width else NULL, ends[run], &completed,
                )
        return outcomes.base

    def step_events(self, const int64_t[::1] events, const uint8_t[::1] ends):
        """The same where at most one atom holds: `events` has its number, or -1. Guards are looked up."""
        self.check_rows(events.shape[0])
        self.check_rows(ends.shape[0])
        if not self.alike:
            raise SattlError("atoms can be given by number only while every run has the same formula")
        cdef const Code* code = &(<Program> self.programs[0]).code
        if self.guards is None:
            self.guards = tabulate_guards(code, self.width)
        cdef const uint64_t[:, :, :, ::1] guards = self.guards
        cdef uint64_t[:, :, ::1] sets = self.state
        cdef uint8_t[::1] outcomes = np.empty(events.shape[0], np.uint8)
        cdef Py_ssize_t run
        cdef uint64_t unknown = 0, width = self.width
        for run in range(events.shape[0]):
            unknown |= <uint64_t> events[run] + 1 | width - (<uint64_t> events[run] + 1)
        if unknown >> 63:
            raise SattlError(f"an atom's number must be from 0 to {self.width - 1}, or -1 for none")
        cdef Py_ssize_t count = events.shape[0]
        with nogil:
            if code.words == 1:  # a constant, so that the compiler drops the loops over words
                look_up_all(code, 1, count, &guards[0, 0, 0, 0], &events[0], &ends[0], &sets[0, 0, 0], &outcomes[0])
            else:
                look_up_all(
                    code, code.words, count, &guards[0, 0, 0, 0], &events[0], &ends[0], &sets[0, 0, 0], &outcomes[0]
                )
        return outcomes.base

    cdef int check_rows(self, Py_ssize_t rows) except -1:
        if rows != len(self.programs):
            raise SattlError(f"there are {len(self.programs)} runs, but {rows} rows were given")
        return 0


def spell_out(const uint8_t[::1] outcomes, const double[::1] pay):
    """The rewards, and the flags finished, completed and violation."""
    cdef Py_ssize_t run, count = outcomes.shape[0]
    rewards, flags = np.empty(count), np.empty((3, count), bool)
    cdef double[::1] reward_view = rewards
    cdef uint8_t[:, ::1] flag_view = flags.view(np.uint8)
    cdef const uint8_t* given = &outcomes[0]
    cdef uint8_t* flag = &flag_view[0, 0]
    with nogil:
        for run in range(count):
            reward_view[run] = pay[given[run]]
        for run in range(count):  # a loop each, so that they vectorise
            flag[run] = given[run] >= FINISH
        for run in range(count):
            flag[count + run] = (given[run] == GOAL) | (given[run] == FINISH)
        for run in range(count):
            flag[2 * count + run] = given[run] == VIOLATION
    return rewards, flags[0], flags[1], flags[2]


cdef object tabulate_guards(const Code* code, Py_ssize_t atoms):
    """[1 + atom, end, goal or safety, word]: the tasks whose condition holds."""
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


cdef inline void look_up_all(
    const Code* code, Py_ssize_t words, Py_ssize_t count, const uint64_t* guards, const int64_t* events,
    const uint8_t* ends, uint64_t* sets, uint8_t* outcomes,
) noexcept nogil:
    """`advance` on whole words, so that its cost does not grow with the tasks under way."""
    cdef const uint64_t* goals
    cdef uint64_t* offered
    cdef uint64_t* safe
    cdef uint64_t alive, reached, remaining
    cdef Py_ssize_t run, word
    for run in range(count):
        goals = guards + (2 * (events[run] + 1) + (ends[run] != 0)) * 2 * words
        offered, safe = sets + 2 * words * run, sets + 2 * words * run + words
        alive = reached = remaining = 0
        for word in range(words):
            alive |= safe[word]
            reached |= safe[word] & goals[word]
            remaining |= safe[word] & goals[words + word]
        if reached or not alive:
            outcomes[run] = hand_over(code, words, offered, safe, goals) if alive else OVER
            continue
        for word in range(words):
            safe[word] = safe[word] & goals[words + word] | offered[word] & -<uint64_t> (remaining == 0)
        outcomes[run] = STEP if remaining else VIOLATION


cdef inline uint8_t hand_over(
    const Code* code, Py_ssize_t words, uint64_t* offered, uint64_t* safe, const uint64_t* goals
) noexcept nogil:
    cdef uint64_t reached
    cdef int32_t word
    cdef bint going_on = True
    memset(offered, 0, 8 * words)
    for word in range(words):
        reached = safe[word] & goals[word]
        while reached:
            going_on &= add_followers(code, &code.tasks[64 * word + lowest_bit(reached)], offered)
            reached &= reached - 1
    for word in range(words):
        safe[word] = offered[word] = offered[word] if going_on else 0
    return GOAL if going_on else FINISH
