from libc.stdint cimport int32_t

from sattl.dfa.triples cimport Numbers


cdef enum Kind:
    ATOM, TRUE, FALSE, NOT, AND, OR, IMPLIES, IFF
    END, NEXT, WEAK_NEXT, AT_END
    EVENTUALLY, ALWAYS, UNTIL, RELEASE
    PREVIOUS, WEAK_PREVIOUS, ONCE, HISTORICALLY, SINCE, PAST_RELEASE


cpdef enum Sight:
    NOW, BOUNDED, UNBOUNDED


cdef inline bint is_temporal(Kind kind) noexcept:
    return kind >= Kind.END


cdef inline bint is_past(Kind kind) noexcept:
    return kind >= Kind.PREVIOUS


cdef class Parts:
    cdef list nodes
    cdef int32_t count
    cdef Numbers kinds, sight
    cdef Numbers users  # by part: how often it is an operand
    cdef Numbers operands, ends  # part i's are operands[ends[i]:ends[i + 1]]

    cdef inline Kind kind(self, int32_t part) noexcept:
        return <Kind> self.kinds.items[part]

    cdef inline int32_t arity(self, int32_t part) noexcept:
        return self.ends.items[part + 1] - self.ends.items[part]

    cdef inline int32_t operand(self, int32_t part, int32_t index) noexcept:
        return self.operands.items[self.ends.items[part] + index]

    cdef int survey(self) except -1
    cdef bint has_operand(self, int32_t part, Kind kind, int32_t operand) noexcept
