"""The compiled half of a machine. A subclass fills in the first six methods, and gets the rest."""

from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.string cimport memcpy, memset

import math
import numbers
import sys

import numpy as np

from sattl.errors import SattlError
from sattl.logic.labels import as_label
from sattl.machines.steps import Step

cdef str BYTE_ORDER = sys.byteorder


cdef class Kernel:
    """Steps runs of one machine. A state is a few words in C, and the same bits as one integer in Python.

    Args:
        atoms: the names that it reads, in the order of a label's bytes.
        start: the words of the first state.
        steps: the `Step` of each outcome. An outcome is the number that `advance` writes for a run.
        shaping: a `Shaping`, or None.
        functions: for some outcomes, the name and the function that work out a reward from an `info`.
    """

    def __init__(self, atoms, const uint64_t[::1] start, steps, shaping, functions=None):
        cdef Result result
        cdef Py_ssize_t outcome
        self.columns = {name: column for column, name in enumerate(atoms)}
        self.start = start
        self.words = start.shape[0]
        self.steps = tuple([step._replace(reward=float(step.reward)) for step in steps])
        self.functions = functions or {}
        self.scale = shaping.scale if shaping else 0
        self.discount = shaping.discount if shaping else 0
        self.plain = not self.scale and not self.functions
        self.results = np.zeros(len(steps), np.asarray(<Result[:1]> &result).dtype)
        for outcome, step in enumerate(steps):
            self.results[outcome] = Result(step.reward, sum([flag << bit for bit, flag in enumerate(step[1:])]))

    cdef void advance(self, Rows rows, const uint8_t* labels, Py_ssize_t width) noexcept nogil:
        """Step each run. Its label is a row of `width` bytes, one per atom."""

    cdef int prepare_events(self) except -1:
        """Build whatever `advance_events` looks up, unless that is done."""
        return 0

    cdef void advance_events(self, Rows rows, const int64_t* events) noexcept nogil:
        """Step each run. Its label is one atom's number, or -1 for none."""

    cdef int32_t distance_from(self, const uint64_t* state) noexcept nogil:
        """How far a state is from finishing; 0 once the run is over."""
        return 0

    cdef bint is_state(self, const uint64_t* state) noexcept:
        """Whether some words are a state that can safely be stepped."""
        return False

    cdef void jump(self, uint64_t* state, int32_t guess) noexcept nogil:
        """Change a state by a guess from 1 to `guesses`, as an epsilon-transition does."""

    @property
    def start_state(self):
        return self.to_number(&self.start[0])

    def follow(self, state, label, bint end, bint truncated, int32_t guess=0):
        """The next state, and the outcome."""
        cdef uint8_t ending = ending_of(end, truncated)
        cdef int32_t outcome
        cdef uint64_t* words = <uint64_t*> PyMem_Malloc(8 * self.words + len(self.columns))
        if words == NULL:
            raise MemoryError
        try:
            self.from_number(state, words)
            if guess:
                self.take_guess(words, guess)
            self.encode(label, <uint8_t*> (words + self.words))
            self.advance(Rows(1, words, 0, &ending, &outcome), <uint8_t*> (words + self.words), 0)
            return self.to_number(words), outcome
        finally:
            PyMem_Free(words)

    def after_guess(self, state, int32_t guess):
        """The state that a guess leads to, before any label is read."""
        cdef uint64_t[::1] words = np.empty(self.words, np.uint64)
        self.from_number(state, &words[0])
        self.take_guess(&words[0], guess)
        return self.to_number(&words[0])

    def price(self, int32_t outcome, before, after, info):
        """The `Step` for what `follow` returned."""
        step = self.steps[outcome]
        if self.plain:
            return step
        cdef uint64_t[:, ::1] states = np.empty((2, self.words), np.uint64)
        self.from_number(before, &states[0, 0])
        self.from_number(after, &states[1, 0])
        return self.pay(outcome, &states[0, 0], &states[1, 0], info)

    def distance(self, state):
        """`distance_from`, for a state as Python has it."""
        cdef uint64_t[::1] words = np.empty(self.words, np.uint64)
        self.from_number(state, &words[0])
        return self.distance_from(&words[0])

    def call(self, int32_t outcome, info):
        """What the outcome's function pays."""
        name, function = self.functions[outcome]
        if info is None:
            raise SattlError(f"this step's reward, {name}, reads the environment. Pass its info to step().")
        reward = function(info)
        if not isinstance(reward, numbers.Real) or not math.isfinite(reward):
            raise SattlError(f"the reward function {name} must return a finite number, not {reward!r}")
        return reward

    cdef int encode(self, object label, uint8_t* row) except -1:
        """Write a byte per atom: whether it is in `label`."""
        cdef type kind = type(label)
        if kind is not frozenset and kind is not set and kind is not tuple and kind is not list:
            label = as_label(label)
        memset(row, 0, len(self.columns))
        if not label:  # as at most steps; making an iterator would cost more than the step itself
            return 0
        for name in label:
            if not isinstance(name, str):
                as_label(label)
            column = self.columns.get(name)
            if column is not None:
                row[<Py_ssize_t> column] = 1
        return 0

    cdef int take_guess(self, uint64_t* state, int32_t guess) except -1:
        if not 1 <= guess <= self.guesses:
            raise SattlError(f"a guess of this machine is from 0 to {self.guesses}, not {guess}")
        self.jump(state, guess)
        return 0

    cdef object pay(self, int32_t outcome, const uint64_t* before, const uint64_t* after, object info):
        """An outcome's `Step`, with shaping and with what its function pays."""
        step = self.steps[outcome]
        reward = step.reward + self.shaping(self.distance_from(before), after, self.results[outcome].flags)
        if outcome in self.functions:
            reward += self.call(outcome, info)
        return Step(float(reward), *step[1:])

    cdef double shaping(self, int32_t distance_before, const uint64_t* after, uint8_t flags) noexcept nogil:
        """The potential is 0 once the run is over. Any other value would change which ending is best."""
        cdef int32_t distance_after = 0 if flags & (FINISHED | FAILED) else self.distance_from(after)
        return self.scale * (distance_before - self.discount * distance_after)

    cdef object to_number(self, const uint64_t* state):
        if self.words == 1:
            return state[0]
        return int.from_bytes((<const char*> state)[:8 * self.words], BYTE_ORDER)

    cdef int from_number(self, object number, uint64_t* state) except -1:
        cdef bytes data
        if self.words == 1 and type(number) is int and 0 <= number < 1 << 62:  # as most are
            state[0] = number
            if self.is_state(state):
                return 0
        elif isinstance(number, (int, numbers.Integral)) and not int(number) >> 64 * self.words:
            data = int(number).to_bytes(8 * self.words, BYTE_ORDER)
            memcpy(state, <const char*> data, 8 * self.words)
            if self.is_state(state):
                return 0
        raise SattlError(f"{number!r} is no state of this machine. Take one from its start, step or tabulate.")
