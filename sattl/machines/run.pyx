"""One run of a machine: the compiled half of `Monitor`."""

from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.string cimport memcmp

from sattl.machines.kernel cimport COMPLETED, FAILED, FINISHED, VIOLATED, Rows, copy_state, ending_of, restart


cdef class Run:
    def __init__(self, Kernel kernel not None):
        PyMem_Free(self.now)
        self.now = <uint64_t*> PyMem_Malloc(16 * kernel.words + len(kernel.columns) + 1)
        if self.now == NULL:
            raise MemoryError
        self.before = self.now + kernel.words
        self.label = <uint8_t*> (self.before + kernel.words)
        self.kernel = kernel
        self.reset()

    def __dealloc__(self):
        PyMem_Free(self.now)

    cpdef reset(self, state=None):
        """Begin again, from the start or from any `state` of the machine."""
        if state is None:
            restart(self.kernel, self.now)
        else:
            self.kernel.from_number(state, self.now)
        copy_state(self.before, self.now, self.kernel.words)
        self.flags = 0
        self.violations = 0
        self.completed = 0
        self.total_reward = 0

    def step(self, label, bint end=False, bint truncated=False, info=None, int32_t guess=0):
        """Read the next label, and return a `Step`.

        Args:
            label: the atoms that hold.
            end: this is the trace's last step, so a run that does not finish now has failed.
            truncated: it is the last only because time is up.
            info: what a reward machine's functions read.
            guess: for a machine that has `guesses`, the one to take before the label is read. 0 takes none.
        """
        cdef double reward
        return self.read(label, ending_of(end, truncated), info, guess, &reward)

    cdef object read(self, object label, uint8_t ending, object info, int32_t guess, double* reward):
        """`step`, which also writes the step's reward where C can read it."""
        cdef int32_t outcome
        self.kernel.encode(label, self.label)
        copy_state(self.before, self.now, self.kernel.words)
        if guess:
            self.kernel.take_guess(self.now, guess)
        self.kernel.advance(Rows(1, self.now, 0, &ending, &outcome), self.label, 0)
        self.flags = self.kernel.results[outcome].flags
        self.violations += (self.flags & VIOLATED) != 0
        self.completed += (self.flags & COMPLETED) != 0
        if self.kernel.plain:
            step = self.kernel.steps[outcome]
            reward[0] = self.kernel.results[outcome].reward
        else:
            step = self.kernel.pay(outcome, self.before, self.now, info)
            reward[0] = step.reward
        self.total_reward += reward[0]
        return step

    cdef bint has_moved(self) noexcept:
        """Whether the last step changed the state."""
        return self.now[0] != self.before[0] or (
            self.kernel.words > 1 and memcmp(self.now, self.before, 8 * self.kernel.words) != 0
        )

    @property
    def finished(self):
        return bool(self.flags & FINISHED)

    @property
    def failed(self):
        return bool(self.flags & FAILED)

    @property
    def state(self):
        """The machine's state, as its own `step` takes it."""
        return self.kernel.to_number(self.now)

    @property
    def previous_state(self):
        """The state that the last step began in."""
        return self.kernel.to_number(self.before)

    def __getstate__(self):
        return self.state, self.previous_state, self.flags, self.violations, self.completed, self.total_reward

    def __setstate__(self, saved):
        now, before, self.flags, self.violations, self.completed, self.total_reward = saved
        self.kernel.from_number(now, self.now)
        self.kernel.from_number(before, self.before)
