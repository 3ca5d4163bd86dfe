"""A compiled formula, and one run of it. The rules of a step are in kernel.pxd."""

from libc.stdint cimport int32_t, uint8_t, uint64_t
from libc.string cimport memset

import numpy as np

from sattl.logic.labels import as_label


cdef class Program:
    """A compiled formula. `program.compile_program` makes its arrays."""

    def __init__(self, tuple atoms, const int32_t[:, ::1] tests, const int32_t[:, ::1] tasks,
                 const uint64_t[::1] sets):
        self.columns = {name: column for column, name in enumerate(atoms)}
        self.arrays = (atoms, tests.base, tasks.base, sets.base)
        self.code.count = tasks.shape[0]
        self.code.words = (tasks.shape[0] + 63) // 64
        self.code.tests = <const Test*> &tests[0, 0] if tests.shape[0] else NULL
        self.code.tasks = <const TaskRow*> &tasks[0, 0]
        self.code.sets = &sets[0]

    def __reduce__(self):
        return Program, self.arrays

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
