"""What the algorithms on decision diagrams share: a unique table of triples, a growing array, and a deep stack."""

cimport cython
from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBuffer_Release, PyObject_GetBuffer
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int32_t, uint32_t
from libc.stdlib cimport free, realloc
from libc.string cimport memcpy, memset

from numpy import empty, int32


def on_a_fresh_stack(function, *arguments):
    """Call a function in a new thread, and wait for its result.

    The algorithms recurse once per variable, on the C stack, and a thread's may be as small as 512 KB. So a recursion
    goes on here each time that it is `MAX_DEPTH` calls deep.
    """
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(function, *arguments).result()


cdef void* address(object array) except? NULL:
    """A pointer to a contiguous array's data, which is valid while the array lives."""
    cdef Py_buffer buffer
    PyObject_GetBuffer(array, &buffer, PyBUF_C_CONTIGUOUS)
    PyBuffer_Release(&buffer)
    return buffer.buf


cdef void* resized(void* memory, size_t size) except NULL:
    """`realloc`, with a `MemoryError` if it fails."""
    memory = realloc(memory, size or 1)
    if memory == NULL:
        raise MemoryError
    return memory


@cython.final
cdef class IntVector:
    """A growing array of 32-bit integers."""

    def __dealloc__(self):
        free(self.items)

    cdef int reserve(self, Py_ssize_t capacity) except -1:
        if capacity > self.capacity:
            capacity = max(capacity, 2 * self.capacity, 64)
            self.items = <int32_t*> resized(self.items, capacity * sizeof(int32_t))
            self.capacity = capacity
        return 0

    cdef int append(self, int32_t item) except -1:
        if self.count == self.capacity:
            self.reserve(self.count + 1)
        self.items[self.count] = item
        self.count += 1
        return 0

    cdef int pad(self, Py_ssize_t count) except -1:
        """Append zeros until there are at least `count` items."""
        if count > self.count:
            self.reserve(count)
            memset(self.items + self.count, 0, (count - self.count) * sizeof(int32_t))
            self.count = count
        return 0

    cdef object array(self):
        copy = empty(self.count, int32)
        if self.count:
            memcpy(address(copy), self.items, self.count * sizeof(int32_t))
        return copy


cdef IntVector zeros(Py_ssize_t count):
    """A vector of that many zeros."""
    cdef IntVector made = IntVector()
    made.pad(count)
    return made


@cython.final
cdef class Triples:
    """A hash table, with linear probing, that numbers distinct triples in order of arrival: nodes, states or pairs.

    It raises `budget.exceeded()` rather than hold more than `limit`, and starts with room for `expected`.
    """

    def __init__(self, budget, Py_ssize_t limit, Py_ssize_t expected=0):
        cdef uint32_t size = 128
        self.budget = budget
        self.limit = min(limit, 1 << 29)
        while size <= 2 * min(expected, self.limit):
            size *= 2
        self.resize(size)

    def __dealloc__(self):
        free(self.rows)
        free(self.slots)

    cdef int32_t number(self, int32_t a, int32_t b, int32_t c) except -1:
        """The number of a triple, which is added if it is new."""
        cdef uint32_t hashed = hash_triple(a, b, c), mask = self.mask, slot = hashed & mask, held
        cdef Triple* row
        while self.slots[slot]:
            held = self.slots[slot]
            if (held ^ hashed) <= mask:  # most other rows are told apart without being fetched
                row = &self.rows[(held & mask) - 1]
                if row.first == a and row.second == b and row.third == c:
                    return (held & mask) - 1
            slot = (slot + 1) & mask
        if self.count >= self.limit:
            raise self.budget.exceeded()
        self.rows[self.count] = Triple(a, b, c)
        self.count += 1
        self.slots[slot] = hashed & ~mask | self.count
        if <uint32_t> self.count > mask >> 1:
            PyErr_CheckSignals()
            self.resize((mask + 1) * (4 if mask < 1 << 18 else 2))
        return self.count - 1

    cdef int resize(self, uint32_t size) except -1:
        cdef uint32_t hashed, slot, mask = size - 1
        cdef int32_t index
        self.rows = <Triple*> resized(self.rows, size // 2 * sizeof(Triple))
        self.slots = <uint32_t*> resized(self.slots, size * sizeof(uint32_t))
        self.mask = mask
        memset(self.slots, 0, size * sizeof(uint32_t))
        for index in range(self.count):
            hashed = hash_triple(self.rows[index].first, self.rows[index].second, self.rows[index].third)
            slot = hashed & mask
            while self.slots[slot]:
                slot = (slot + 1) & mask
            self.slots[slot] = hashed & ~mask | (index + 1)
        return 0

    cdef void clear(self) noexcept:
        memset(self.slots, 0, (self.mask + 1) * sizeof(uint32_t))
        self.count = 0

    cdef object array(self):
        copy = empty((self.count, 3), int32)
        if self.count:
            memcpy(address(copy), self.rows, self.count * sizeof(Triple))
        return copy
