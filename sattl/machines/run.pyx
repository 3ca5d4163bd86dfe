"""One run of a machine."""

from libc.stdint cimport int32_t, uint8_t, uint64_t

from sattl.machines.kernel cimport FAILED, FINISHED, VIOLATED, Kernel, Rows, copy_state, ending_of, restart

import numpy as np


cdef class Run:
    cdef Kernel kernel
    cdef uint64_t[::1] now, before
    cdef uint8_t[::1] label
    cdef uint8_t flags  # of the last step
    cdef readonly Py_ssize_t violations

    def __init__(self, Kernel kernel not None):
        self.kernel = kernel
        self.now, self.before = np.zeros(kernel.words, np.uint64), np.zeros(kernel.words, np.uint64)
        self.label = np.zeros(len(kernel.columns) + 1, np.uint8)
        self.reset()

    def reset(self):
        """Go back to the start."""
        restart(self.kernel, &self.now[0])
        restart(self.kernel, &self.before[0])
        self.violations = self.flags = 0

    def step(self, label, bint end=False, bint truncated=False, info=None):
        """Read the next label, and return a `Step`.

        Args:
            label: the atoms that hold.
            end: this is the trace's last step, so a run that does not finish now has failed.
            truncated: it is the last only because time is up, which is no failure.
            info: what a reward machine's functions read.
        """
        cdef uint8_t ending = ending_of(end, truncated)
        cdef int32_t outcome
        self.kernel.encode(label, &self.label[0])
        copy_state(&self.before[0], &self.now[0], self.kernel.words)
        self.kernel.advance(Rows(1, &self.now[0], 0, &ending, &outcome), &self.label[0], 0)
        self.flags = self.kernel.results[outcome].flags
        self.violations += (self.flags & VIOLATED) != 0
        if not self.kernel.plain:
            return self.kernel.pay(outcome, &self.before[0], &self.now[0], info)
        return self.kernel.steps[outcome]

    @property
    def finished(self):
        return bool(self.flags & FINISHED)

    @property
    def failed(self):
        return bool(self.flags & FAILED)

    @property
    def state(self):
        """The machine's state, as its own `step` takes it."""
        return self.kernel.to_number(&self.now[0])

    @property
    def previous_state(self):
        """The state that the last step began in."""
        return self.kernel.to_number(&self.before[0])

    def __getstate__(self):
        return self.state, self.previous_state, self.flags, self.violations

    def __setstate__(self, saved):
        now, before, self.flags, self.violations = saved
        self.kernel.from_number(now, &self.now[0])
        self.kernel.from_number(before, &self.before[0])
