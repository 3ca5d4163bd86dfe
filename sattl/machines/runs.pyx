"""Many runs, each with a kernel of its own, stepped without the GIL."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t, uintptr_t

from sattl.dfa.triples cimport address
from sattl.machines.kernel cimport FLAG_COUNT, Kernel, Result, Rows, restart

from collections import Counter

import numpy as np

from sattl.errors import SattlError, require_whole
from sattl.machines.steps import Steps


cdef class Runs:
    """The compiled half of `BatchMonitor`."""

    cdef list kernels
    cdef uintptr_t[::1] addresses  # of those kernels, to reach them without the GIL
    cdef uint64_t[:, ::1] words  # a state per row
    cdef int32_t[::1] outcomes  # of the last step
    cdef int32_t[::1] scratch
    cdef uint8_t[::1] flags
    cdef object sharing  # how many runs have each kernel
    cdef bint alike  # whether all have the same one
    cdef bint shaped, calling  # whether any kernel so far has shaping, and reward functions
    cdef readonly Py_ssize_t width  # the most atoms in any kernel so far

    def __init__(self, list kernels not None):
        count = len(kernels)
        self.kernels = list(kernels)
        self.addresses = np.zeros(count, np.uintp)
        self.words = np.zeros((count, 1), np.uint64)
        self.flags = np.zeros(count, np.uint8)
        self.outcomes = np.zeros(count, np.int32)
        self.scratch = np.zeros(count, np.int32)
        self.sharing = Counter(kernels)
        for run, kernel in enumerate(kernels):
            self.assign(run, kernel, kernel.start_state)

    @property
    def states(self):
        return self.words.base

    @property
    def needed(self):
        """The most atoms in any kernel now."""
        return max([len(kernel.columns) for kernel in self.sharing])

    def state(self, Py_ssize_t run):
        return (<Kernel> self.kernels[run]).to_number(&self.words[run, 0])

    def assign(self, Py_ssize_t run, Kernel kernel not None, state):
        self.sharing[self.kernels[run]] -= 1
        if not self.sharing[self.kernels[run]]:
            del self.sharing[self.kernels[run]]
        self.sharing[kernel] += 1
        self.alike = len(self.sharing) == 1
        self.kernels[run] = kernel
        self.addresses[run] = <uintptr_t> <void*> kernel
        if kernel.words > self.words.shape[1]:
            self.words = np.pad(self.states, [(0, 0), (0, kernel.words - self.words.shape[1])])
        self.words[run, :] = 0
        kernel.from_number(state, &self.words[run, 0])
        self.width = max(self.width, len(kernel.columns))
        self.shaped |= kernel.scale != 0
        self.calling |= bool(kernel.functions)

    def restart(self, const uint8_t[::1] which):
        cdef Py_ssize_t run, index, count = 0
        cdef int32_t* chosen = &self.scratch[0]
        cdef uint64_t* states = &self.words[0, 0]
        cdef Py_ssize_t stride = self.words.shape[1]
        cdef const uintptr_t* kernels = &self.addresses[0]
        self.check_rows(which.shape[0])
        with nogil:
            for run in range(which.shape[0]):  # listed first, since a branch per run could not be predicted
                chosen[count] = run
                count += which[run] != 0
            for index in range(count):
                restart(<Kernel> <void*> kernels[chosen[index]], states + chosen[index] * stride)

    def encode(self, labels):
        """The label matrix for one collection of names per run."""
        self.check_rows(len(labels))
        cdef uint8_t[:, ::1] matrix = np.zeros((len(labels), self.width + 1), np.uint8)
        for run in range(len(self.kernels)):
            (<Kernel> self.kernels[run]).encode(labels[run], &matrix[run, 0])
        return matrix.base

    def step(self, const uint8_t[:, ::1] labels, const uint8_t[::1] endings, infos, guesses):
        """Column j of a row of `labels` is atom j of that run's kernel."""
        self.check_rows(labels.shape[0])
        if labels.shape[1] < self.needed:
            raise SattlError(f"the labels have {labels.shape[1]} columns, but there are {self.needed} atoms")
        cdef const uint8_t* first = &labels[0, 0] if labels.shape[1] else NULL
        return self.advance(first, labels.shape[1], NULL, endings, infos, guesses)

    def step_events(self, const int64_t[::1] events, const uint8_t[::1] endings, infos, guesses):
        """The same where at most one atom holds: `events` has its number, or -1."""
        cdef Py_ssize_t run
        cdef uint64_t unknown = 0, width = len((<Kernel> self.kernels[0]).columns)
        self.check_rows(events.shape[0])
        if not self.alike:
            raise SattlError("atoms can be given by number only while every run has the same formula")
        for run in range(events.shape[0]):  # either difference is negative for a number out of range
            unknown |= <uint64_t> events[run] + 1 | width - (<uint64_t> events[run] + 1)
        if unknown >> 63:
            raise SattlError(f"an atom's number must be from 0 to {<Py_ssize_t> width - 1}, or -1 for none")
        (<Kernel> self.kernels[0]).prepare_events()
        return self.advance(NULL, 0, &events[0], endings, infos, guesses)

    cdef object advance(
        self, const uint8_t* labels, Py_ssize_t width, const int64_t* events, const uint8_t[::1] endings, infos,
        guesses,
    ):
        cdef Py_ssize_t run, bit, count = len(self.kernels), together = count if self.alike else 1
        self.check_rows(endings.shape[0])
        rewards = np.empty(count)
        flags = np.empty((FLAG_COUNT, count), bool)
        cdef double* paid = <double*> address(rewards)
        cdef uint8_t* unpacked = <uint8_t*> address(flags)
        cdef const uint8_t* packed = &self.flags[0]
        for run in range(count if self.shaped else 0):
            self.scratch[run] = (<Kernel> <void*> self.addresses[run]).distance_from(&self.words[run, 0])
        if guesses is not None:
            self.take_guesses(guesses)
        with nogil:
            for run in range(count // together):
                self.advance_range(run, together, labels + run * width, width, events, &endings[run], paid + run)
            for bit in range(FLAG_COUNT):  # a loop each, so that they vectorise
                for run in range(count):
                    unpacked[bit * count + run] = (packed[run] & <uint8_t> (1 << bit)) != 0
        if self.calling:
            self.add_called(rewards, infos)
        return Steps(rewards, flags[0], flags[1], flags[2], flags[3], flags[4])

    cdef inline void advance_range(
        self, Py_ssize_t first, Py_ssize_t count, const uint8_t* labels, Py_ssize_t width, const int64_t* events,
        const uint8_t* endings, double* rewards,
    ) noexcept nogil:
        """Step runs that share a kernel, and write their rewards and flags."""
        cdef void* kernel = <void*> self.addresses[first]
        cdef Rows rows = Rows(count, &self.words[first, 0], self.words.shape[1], endings, &self.outcomes[first])
        cdef const Result* results = &(<Kernel> kernel).results[0]
        cdef const int32_t* outcomes = rows.outcomes
        cdef const int32_t* distances = &self.scratch[first]  # before the step, if there is shaping
        cdef uint8_t* flags = &self.flags[first]
        cdef Result result
        cdef Py_ssize_t run
        if events:
            (<Kernel> kernel).advance_events(rows, events)
        else:
            (<Kernel> kernel).advance(rows, labels, width)
        for run in range(count):
            result = results[outcomes[run]]
            rewards[run] = result.reward
            flags[run] = result.flags
        for run in range(count if self.shaped else 0):
            rewards[run] += (<Kernel> kernel).shaping(distances[run], rows.states + run * rows.stride, flags[run])

    cdef int take_guesses(self, list guesses) except -1:
        """Each is checked before any is taken, so that a refusal leaves every run as it was."""
        cdef Py_ssize_t run
        self.check_rows(len(guesses))
        for kernel, guess in zip(self.kernels, guesses):
            require_whole("a guess", guess, 0, kernel.guesses)
        for run, guess in enumerate(guesses):
            if guess:
                (<Kernel> self.kernels[run]).take_guess(&self.words[run, 0], guess)
        return 0

    cdef int add_called(self, rewards, infos) except -1:
        """Add what a reward machine's functions pay for the last step."""
        cdef Py_ssize_t run
        for run, kernel in enumerate(self.kernels):
            if self.outcomes[run] in kernel.functions and (infos is None or infos[run] is not None):
                rewards[run] += kernel.call(self.outcomes[run], None if infos is None else infos[run])
        return 0

    cdef int check_rows(self, Py_ssize_t rows) except -1:
        if rows != len(self.kernels):
            raise SattlError(f"there are {len(self.kernels)} runs, but {rows} rows were given")
        return 0
