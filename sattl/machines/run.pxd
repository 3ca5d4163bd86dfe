from libc.stdint cimport int32_t, uint8_t, uint64_t

from sattl.machines.kernel cimport Kernel


cdef class Run:
    cdef Kernel kernel
    cdef uint64_t* now  # the state
    cdef uint64_t* before  # the state in which the last step began
    cdef uint8_t* label  # a byte per atom
    cdef uint8_t flags  # of the last step
    cdef readonly Py_ssize_t violations, completed
    cdef readonly double total_reward

    cpdef reset(self, state=*)
    cdef object read(self, object label, uint8_t ending, object info, int32_t guess, double* reward)
    cdef bint has_moved(self) noexcept
