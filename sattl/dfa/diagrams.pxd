from libc.stdint cimport int32_t, uint32_t

from sattl.dfa.triples cimport IntVector, Triple, Triples


cdef struct CacheEntry:
    Triple key
    int32_t result


cdef class Diagrams:
    cdef readonly object budget
    cdef Triples nodes  # (variable, if false, if true)
    cdef CacheEntry* cache  # of `choose`; an entry may be overwritten
    cdef uint32_t cache_mask
    cdef Py_ssize_t work  # how often the cache has missed
    cpdef int32_t variable(self, int32_t index) except -1
    cdef IntVector all_checked(self, parts)
    cdef int32_t checked(self, int32_t diagram) except -1
    cdef int32_t node(self, int32_t variable, int32_t low, int32_t high) except -1
    cdef int32_t choose(self, int32_t f, int32_t g, int32_t h, int depth) except -1
    cdef int32_t expand(self, int32_t f, int32_t g, int32_t h, int depth) except -1
    cdef int32_t join(self, bint conjunction, const int32_t* parts, Py_ssize_t count) except -1
    cdef int32_t pile(self, bint conjunction, int32_t base, const int32_t* parts, Py_ssize_t count) except -1
    cdef int32_t connect(self, bint conjunction, int32_t left, int32_t right) except -1
    cdef int grow_cache(self) except -1
