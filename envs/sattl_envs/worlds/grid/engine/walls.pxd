from sattl_envs.worlds.grid.engine.board cimport Board


cdef void build_walls(Board* board) noexcept nogil
