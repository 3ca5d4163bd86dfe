from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy


cpdef enum Ending:  # whether a step is an episode's last, and why
    GOES_ON
    TRUNCATED
    TERMINATED


cdef enum:  # the bits of `Result.flags`, in the order of `Step`'s fields
    FINISHED = 1
    COMPLETED = 2
    VIOLATED = 4
    FAILED = 8
    ACCEPTING = 16
    FLAG_COUNT = 5


cdef struct Result:  # a `Step`
    double reward
    uint8_t flags


cdef struct Rows:  # some runs of one machine
    Py_ssize_t count
    uint64_t* states
    Py_ssize_t stride  # words from one run's state to the next
    const uint8_t* endings
    int32_t* outcomes  # written by a step: per run, an index into the kernel's `steps`


cdef class Kernel:
    cdef readonly dict columns  # each atom's number
    cdef readonly Py_ssize_t words  # in a state
    cdef readonly int32_t guesses  # how many a step can take, beside none
    cdef readonly tuple steps  # the `Step` of each outcome
    cdef readonly dict functions  # for some outcomes, what works out the reward from an `info`
    cdef bint plain  # whether `steps` is all there is to pay
    cdef double scale, discount  # of shaping
    cdef const uint64_t[::1] start
    cdef Result[::1] results  # by outcome

    cdef void advance(self, Rows rows, const uint8_t* labels, Py_ssize_t width) noexcept nogil
    cdef int prepare_events(self) except -1
    cdef void advance_events(self, Rows rows, const int64_t* events) noexcept nogil
    cdef int32_t distance_from(self, const uint64_t* state) noexcept nogil
    cdef bint is_state(self, const uint64_t* state) noexcept
    cdef void jump(self, uint64_t* state, int32_t guess) noexcept nogil

    cdef int encode(self, object label, uint8_t* row) except -1
    cdef int take_guess(self, uint64_t* state, int32_t guess) except -1
    cdef object pay(self, int32_t outcome, const uint64_t* before, const uint64_t* after, object info)
    cdef double shaping(self, int32_t distance_before, const uint64_t* after, uint8_t flags) noexcept nogil
    cdef object to_number(self, const uint64_t* state)
    cdef int from_number(self, object number, uint64_t* state) except -1


cdef inline uint8_t ending_of(bint end, bint truncated) noexcept nogil:
    return TERMINATED if end else TRUNCATED if truncated else GOES_ON


cdef inline void copy_state(uint64_t* target, const uint64_t* source, Py_ssize_t words) noexcept nogil:
    """Most states are a word or two, for which calling memcpy would be most of the cost."""
    target[0], target[words - 1] = source[0], source[words - 1]
    if words > 2:
        memcpy(target, source, 8 * words)


cdef inline void restart(Kernel kernel, uint64_t* state) noexcept nogil:
    copy_state(state, &kernel.start[0], kernel.words)


cdef inline bint any_ends(Rows rows) noexcept nogil:
    cdef Py_ssize_t run
    cdef uint8_t endings = GOES_ON
    for run in range(rows.count):
        endings |= rows.endings[run]
    return endings != GOES_ON
