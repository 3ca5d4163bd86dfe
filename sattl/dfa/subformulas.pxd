from libc.stdint cimport int32_t

from sattl.dfa.triples cimport IntVector


cdef enum Kind:  # the code compares these, so their order counts
    ATOM, TRUE, FALSE, NOT, AND, OR, IMPLIES, IFF
    END, NEXT, WEAK_NEXT, AT_END
    EVENTUALLY, ALWAYS, UNTIL, RELEASE
    PREVIOUS, WEAK_PREVIOUS, ONCE, HISTORICALLY, SINCE, PAST_RELEASE


cpdef enum Horizon:  # how far a subformula looks from the step at which it is read
    NOW  # it is a condition
    BOUNDED  # a fixed number of steps ahead
    UNBOUNDED


cdef inline bint is_temporal(Kind kind) noexcept:
    return kind >= Kind.END


cdef inline bint is_past(Kind kind) noexcept:
    return kind >= Kind.PREVIOUS


cdef class Subformulas:
    cdef list nodes  # by part: its tree
    cdef int32_t count
    cdef IntVector kinds, horizon  # by part
    cdef IntVector users  # by part: how often it is an operand
    cdef IntVector operands, ends  # part i's are operands[ends[i]:ends[i + 1]]

    cdef inline Kind kind(self, int32_t part) noexcept:
        return <Kind> self.kinds.items[part]

    cdef inline int32_t arity(self, int32_t part) noexcept:
        return self.ends.items[part + 1] - self.ends.items[part]

    cdef inline int32_t operand(self, int32_t part, int32_t index) noexcept:
        return self.operands.items[self.ends.items[part] + index]

    cdef int find_horizons_and_users(self) except -1
    cdef bint has_operand(self, int32_t part, Kind kind, int32_t operand) noexcept
