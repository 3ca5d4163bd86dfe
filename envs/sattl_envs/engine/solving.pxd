from libc.stdint cimport int32_t, uint8_t

from sattl_envs.engine.board cimport Episode, State


cdef bint can_finish(
    const Episode* episode, const uint8_t* grid, const State* states, int32_t count, bint turns, int32_t* scratch
) noexcept nogil
