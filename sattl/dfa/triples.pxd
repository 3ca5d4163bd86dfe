from libc.stdint cimport int32_t, uint32_t, uint64_t


cdef enum:
    MAX_DEPTH = 1000  # of a recursion on one stack; see `on_a_fresh_stack`


cdef struct Triple:
    int32_t first
    int32_t second
    int32_t third

cdef struct Node:  # a triple that is part of a decision diagram
    int32_t variable  # that it tests
    int32_t low  # where to go if that is false
    int32_t high  # and if it is true


cdef class IntVector:
    cdef int32_t* items  # moves when it grows
    cdef Py_ssize_t count, capacity
    cdef int reserve(self, Py_ssize_t capacity) except -1
    cdef int append(self, int32_t item) except -1
    cdef int pad(self, Py_ssize_t count) except -1
    cdef object array(self)


cdef class Triples:
    cdef object budget
    cdef Triple* rows  # moves when the table grows
    cdef uint32_t* slots  # 0, or 1 + a row's number under the mask, and bits of its hash above it
    cdef int32_t count
    cdef uint32_t mask  # the number of slots, less 1
    cdef Py_ssize_t limit  # on `count`
    cdef int32_t number(self, int32_t a, int32_t b, int32_t c) except -1
    cdef int resize(self, uint32_t size) except -1
    cdef void clear(self) noexcept
    cdef object array(self)


cdef inline Node node_in(Triples table, int32_t number) noexcept:
    return (<Node*> table.rows)[number]


cdef inline Node cofactors(Node node, int32_t variable, int32_t itself) noexcept:
    """The node, whose number is `itself`, as a test of `variable`, which is its own or comes before that."""
    return node if node.variable == variable else Node(variable, itself, itself)


cdef IntVector zeros(Py_ssize_t count)
cdef void* address(object array) except? NULL
cdef void* resized(void* memory, size_t size) except NULL


cdef inline uint64_t scramble(uint64_t bits) noexcept nogil:
    """Mixes the bits of a hash."""
    bits = (bits ^ (bits >> 32)) * 0x9E3779B97F4A7C15ULL
    return bits ^ (bits >> 29)


cdef inline uint32_t hash_triple(int32_t a, int32_t b, int32_t c) noexcept nogil:
    return (
        <uint64_t> a * 0x9E3779B97F4A7C15ULL + <uint64_t> b * 0xC2B2AE3D27D4EB4FULL
        + <uint64_t> c * 0xD6E8FEB86659FD93ULL
    ) >> 32
