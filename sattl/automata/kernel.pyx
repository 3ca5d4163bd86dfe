"""Steps the task automaton: one run from Python, or many without the GIL."""

from libc.stdint cimport int32_t, uint8_t, uint64_t
from libc.string cimport memset

import numpy as np

from sattl.errors import SattlError
from sattl.logic.labels import as_label


cdef enum:  # as in outcomes.Outcome
    STEP, VIOLATION, GOAL, FINISH, OVER


cdef inline void restart(const Code* code, uint64_t* offered, uint64_t* safe) noexcept nogil:
    cdef int32_t word
    for word in range(code.words):
        offered[word] = safe[word] = code.sets[word]


cdef inline uint8_t advance(
    const Code* code, uint64_t* offered, uint64_t* safe, const uint8_t* label, bint end, int32_t* completed
) noexcept nogil:
    """Take one step. If a goal is reached, `completed` gets the task's number."""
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
                    completed[0] = task
                    reached = True
                if not add_followers(code, &code.tasks[task], offered):
                    memset(offered, 0, 8 * code.words)
                    memset(safe, 0, 8 * code.words)
                    completed[0] = task
                    return FINISH
            elif not holds(code, code.tasks[task].safety, label, end):
                safe[word] ^= rest & -rest
            rest &= rest - 1
        remaining |= safe[word]
    if not alive:
        return OVER
    if remaining and not reached:
        return STEP
    for word in range(code.words):
        safe[word] = offered[word]
    return GOAL if reached else VIOLATION


cdef class Program:
    """A compiled formula. `program.compile_program` makes its arrays."""

    def __init__(self, tuple atoms, const int32_t[:, ::1] tests, const int32_t[:, ::1] tasks,
                 const uint64_t[::1] sets):
        self.columns = {name: column for column, name in enumerate(atoms)}
        self.arrays = (atoms, tests.base, tasks.base, sets.base)
        self.code.words = (tasks.shape[0] + 63) // 64
        self.code.tests = <const Test*> &tests[0, 0] if tests.shape[0] else NULL
        self.code.tasks = <const TaskRow*> &tasks[0, 0]
        self.code.sets = &sets[0]

    def __reduce__(self):
        return Program, self.arrays

    @property
    def words(self):
        return self.code.words

    cdef int encode(self, object step, uint8_t* label) except -1:
        """Write a byte per atom: whether it is in `step`."""
        cdef type kind = type(step)
        if kind is not frozenset and kind is not set and kind is not tuple and kind is not list:
            step = as_label(step)
        memset(label, 0, len(self.columns))
        for name in step:
            if not isinstance(name, str):
                as_label(step)
            column = self.columns.get(name)
            if column is not None:
                label[<Py_ssize_t> column] = 1
        return 0


cdef class Run:
    """One run. `results` holds what `step` returns for each outcome."""

    cdef Program program
    cdef tuple results
    cdef readonly uint64_t[:, ::1] _sets
    cdef uint8_t[::1] label
    cdef readonly int32_t _completed
    cdef readonly Py_ssize_t violations

    def __init__(self, Program program not None, tuple results not None):
        self.program, self.results = program, results
        self._sets = np.zeros((2, program.code.words), np.uint64)
        self.label = np.zeros(len(program.columns) + 1, np.uint8)
        self.reset()

    def reset(self):
        """Go back to the formula's first tasks."""
        restart(&self.program.code, &self._sets[0, 0], &self._sets[1, 0])
        self.violations = 0

    def step(self, label, bint end=False):
        """Read the atoms that hold at the next step. Pass `end=True` if it is the trace's last."""
        self.program.encode(label, &self.label[0])
        cdef uint8_t outcome = advance(
            &self.program.code, &self._sets[0, 0], &self._sets[1, 0], &self.label[0], end, &self._completed
        )
        self.violations += outcome == VIOLATION
        return self.results[outcome]

    def _save(self):
        offered, safe = [int.from_bytes(row.astype("<u8").tobytes(), "little") for row in self._sets.base]
        return offered, safe, self.violations

    def _load(self, offered, safe, violations):
        size = 8 * self.program.code.words
        self._sets.base[:] = [np.frombuffer(tasks.to_bytes(size, "little"), "<u8") for tasks in (offered, safe)]
        self.violations = violations


cdef class Runs:
    """Many runs, each with a program of its own. `sets[run]` is its offered and its safe tasks."""

    cdef list programs
    cdef object codes
    cdef readonly object sets
    cdef readonly Py_ssize_t width  # the most atoms in any program so far

    def __init__(self, list programs not None, sets=None):
        self.programs = list(programs)
        self.codes = np.zeros((len(programs), sizeof(Code)), np.uint8)
        self.sets = np.zeros((len(programs), 2, 1), np.uint64)
        for run, program in enumerate(programs):
            self.assign(run, program)
        if sets is not None:
            self.sets[:] = sets[:, :, :self.sets.shape[2]]

    def __reduce__(self):
        return Runs, (self.programs, self.sets)

    def assign(self, Py_ssize_t run, Program program not None):
        """Start `run` afresh on `program`."""
        if not 0 <= run < len(self.programs):
            raise SattlError(f"there is no run {run} among {len(self.programs)}")
        if program.code.words > self.sets.shape[2]:
            self.sets = np.pad(self.sets, [(0, 0), (0, 0), (0, program.code.words - self.sets.shape[2])])
        self.sets[run] = 0
        cdef uint8_t[:, ::1] codes = self.codes
        cdef uint64_t[:, :, ::1] sets = self.sets
        self.programs[run] = program
        self.width = max(self.width, len(program.columns))
        (<Code*> &codes[run, 0])[0] = program.code
        restart(&program.code, &sets[run, 0, 0], &sets[run, 1, 0])

    def restart(self, const uint8_t[::1] which):
        cdef const uint8_t[:, ::1] codes = self.codes
        cdef uint64_t[:, :, ::1] sets = self.sets
        cdef Py_ssize_t run
        self.check_rows(which.shape[0])
        with nogil:
            for run in range(which.shape[0]):
                if which[run]:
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
        cdef uint64_t[:, :, ::1] sets = self.sets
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

    cdef int check_rows(self, Py_ssize_t rows) except -1:
        if rows != len(self.programs):
            raise SattlError(f"there are {len(self.programs)} runs, but {rows} rows were given")
        return 0
