from libc.stdint cimport int16_t, int32_t, uint8_t, uint64_t

from sattl_envs.worlds.grid.engine.board cimport MAX_TILES, Board


cdef struct Tiles:
    int32_t count
    uint8_t items[MAX_TILES]


cdef void lay_atomic(Board* board) noexcept nogil
cdef void clear(Board* board) noexcept nogil
cdef void tiles_of(Board* board, uint64_t letters, Tiles* tiles) noexcept nogil
cdef void distractor_tiles(Board* board, int32_t kinds, Tiles* tiles) noexcept nogil
cdef void scatter(Board* board, int32_t count, const Tiles* tiles, const uint8_t* reserved, bint tries) noexcept nogil
cdef int32_t find_path(Board* board, int32_t start, int32_t end, uint8_t* closed, int16_t* path) noexcept nogil
