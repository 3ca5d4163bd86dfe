"""A hash table that numbers distinct triples in order of arrival: nodes, states and pairs of states."""

from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBuffer_Release, PyObject_GetBuffer
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memcpy, memset

import numpy as np


cdef void* address(object array) except? NULL:
    """Valid while the array lives."""
    cdef Py_buffer buffer
    PyObject_GetBuffer(array, &buffer, PyBUF_C_CONTIGUOUS)
    PyBuffer_Release(&buffer)
    return buffer.buf


cdef class Triples:
    """Raises `budget.exceeded()` rather than hold more than `limit`."""

    def __init__(self, budget, Py_ssize_t limit):
        self.budget, self.limit, self.mask = budget, min(limit, 1 << 29), 127
        self.grow()

    cdef int32_t number(self, int32_t a, int32_t b, int32_t c) except -1:
        cdef uint32_t slot = spread(a, b, c) & self.mask
        cdef Triple* row
        while self.slots[slot]:
            row = &self.rows[self.slots[slot] - 1]
            if row.a == a and row.b == b and row.c == c:
                return self.slots[slot] - 1
            slot = (slot + 1) & self.mask
        if self.count >= self.limit:
            raise self.budget.exceeded()
        self.rows[self.count] = Triple(a, b, c)
        self.count += 1
        self.slots[slot] = self.count
        if <uint32_t> self.count > self.mask >> 1:
            self.grow()
        return self.count - 1

    cdef int grow(self) except -1:
        cdef uint32_t slot, size = (self.mask + 1) * (4 if self.mask < 1 << 20 else 2)
        cdef int32_t index
        PyErr_CheckSignals()
        rows, slots = np.empty((size // 2, 3), np.int32), np.zeros(size, np.int32)
        if self.count:
            memcpy(address(rows), self.rows, self.count * sizeof(Triple))
        self.row_memory, self.slot_memory, self.mask = rows, slots, size - 1
        self.rows, self.slots = <Triple*> address(rows), <int32_t*> address(slots)
        for index in range(self.count):
            slot = spread(self.rows[index].a, self.rows[index].b, self.rows[index].c) & self.mask
            while self.slots[slot]:
                slot = (slot + 1) & self.mask
            self.slots[slot] = index + 1
        return 0

    cdef void clear(self) noexcept:
        memset(self.slots, 0, (self.mask + 1) * sizeof(int32_t))
        self.count = 0

    cdef object array(self):
        return self.row_memory[:self.count].copy()
