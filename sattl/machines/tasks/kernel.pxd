from libc.stdint cimport int32_t, uint8_t, uint64_t

from sattl.machines.kernel cimport Kernel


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


cpdef enum:
    HOLDS = -1  # where a chain of tests ends
    FAILS = -2
    AT_END = -1  # the "atom" of a test for `end`


cdef enum:  # the outcomes of a step. One at which the run fails has OUTCOMES added.
    STEP  # some task is still safe
    VIOLATION
    GOAL  # a task is completed and others follow
    FINISH
    OVER  # the run had ended before
    OUTCOMES


cdef struct Test:  # one literal of a condition. It jumps to another test, or to HOLDS or FAILS.
    int32_t atom
    int32_t if_true
    int32_t if_false


cdef struct TaskRow:  # one atomic task
    int32_t safety  # the first test of each condition
    int32_t goal  # as `strict_goal` gives it
    int32_t written_goal  # for verdicts under the paper's two readings; the automaton does not read it
    int32_t follow  # where the followers' words start in `sets`
    int32_t first_word  # the followers lie in words first_word to past_word - 1; none for a last task
    int32_t past_word
    int32_t distance  # the fewest tasks to complete from here, this one included


cdef struct Code:  # a `Program`, as C pointers
    int32_t count  # of tasks
    int32_t words  # in a set of tasks
    const Test* tests
    const TaskRow* tasks
    const uint64_t* sets  # starts with the formula's first tasks


cdef class TaskKernel(Kernel):
    cdef Code code
    cdef object program  # owns the code's arrays
    cdef bint fatal  # whether a violation fails the run
    cdef const uint64_t[:, :, :, ::1] guards  # for `advance_events`; see `tabulate_guards`


cdef inline bint holds(const Code* code, int32_t test, const uint8_t* label, bint end) noexcept nogil:
    """Whether the condition that starts at `test` holds, on a label of one byte for each atom."""
    cdef const Test* row
    while test >= 0:
        row = &code.tests[test]
        test = row.if_true if (end if row.atom == AT_END else label[row.atom] != 0) else row.if_false
    return test == HOLDS


cdef inline bint add_followers(const Code* code, const TaskRow* task, uint64_t* tasks) noexcept nogil:
    """Adds the followers of `task` to a set of tasks, and returns whether it has any."""
    cdef int32_t word
    for word in range(task.first_word, task.past_word):
        tasks[word] |= code.sets[task.follow + word - task.first_word]
    return task.past_word > 0
