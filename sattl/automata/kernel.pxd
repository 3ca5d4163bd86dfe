from libc.stdint cimport int32_t, uint8_t, uint64_t
from libc.string cimport memset


cdef extern from *:
    """
    #ifdef _MSC_VER
    #include <intrin.h>
    static int lowest_bit(unsigned long long word) {
        unsigned long index;
        _BitScanForward64(&index, word);
        return (int)index;
    }
    #else
    #define lowest_bit __builtin_ctzll
    #endif
    """
    int lowest_bit(uint64_t word) noexcept nogil


cdef enum:
    HOLDS = -1  # where a chain of tests ends
    FAILS = -2
    AT_END = -1  # the "atom" of a test for `end`


cdef struct Test:
    int32_t atom
    int32_t if_true
    int32_t if_false


cdef struct TaskRow:
    int32_t safety  # the first test of each condition
    int32_t goal
    int32_t follow  # where the followers' words start in `sets`
    int32_t first_word  # the followers lie in words first_word to past_word - 1; none for a last task
    int32_t past_word


cdef struct Code:
    int32_t count  # of tasks
    int32_t words
    const Test* tests
    const TaskRow* tasks
    const uint64_t* sets  # starts with the formula's first tasks


cdef class Program:
    cdef Code code
    cdef readonly dict columns
    cdef tuple arrays
    cdef int encode(self, object step, uint8_t* label) except -1


cdef inline bint holds(const Code* code, int32_t test, const uint8_t* label, bint end) noexcept nogil:
    cdef const Test* row
    while test >= 0:
        row = &code.tests[test]
        test = row.if_true if (end if row.atom == AT_END else label[row.atom] != 0) else row.if_false
    return test == HOLDS


cdef inline bint add_followers(const Code* code, const TaskRow* task, uint64_t* tasks) noexcept nogil:
    """Returns whether `task` has any."""
    cdef int32_t word
    for word in range(task.first_word, task.past_word):
        tasks[word] |= code.sets[task.follow + word - task.first_word]
    return task.past_word > 0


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
