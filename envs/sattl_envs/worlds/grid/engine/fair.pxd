from libc.stdint cimport int32_t

from sattl_envs.worlds.grid.engine.board cimport Board


cdef bint lay_fair(Board* board, int32_t attempts, int32_t* scratch) noexcept nogil
