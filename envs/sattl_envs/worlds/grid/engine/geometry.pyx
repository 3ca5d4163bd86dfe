"""The engine's own moves and views, for the planner and the pictures. A cell is its place in a padded grid."""

from libc.stdint cimport int32_t, uint8_t

from sattl_envs.worlds.grid.engine.board cimport PADDING, VIEW, WALL, moved, seen_offset

import numpy as np


def moves_on(const uint8_t[::1] grid, int32_t size, bint turns):
    """[pose, action] to pose, where a pose is 4 * cell + heading. Where no agent can be, it is 0."""
    cdef int32_t row, column, cell, heading, action, stride = size + 2 * PADDING
    table = np.zeros((4 * stride * stride, 4 - turns), np.intp)
    cdef Py_ssize_t[:, ::1] moves = table
    for row in range(PADDING, PADDING + size):
        for column in range(PADDING, PADDING + size):
            cell = row * stride + column
            for heading in range(0 if grid[cell] == WALL else 4):
                for action in range(4 - turns):
                    moves[4 * cell + heading, action] = moved(&grid[0], stride, turns, 4 * cell + heading, action)
    return table


def view_offsets(bint turns):
    """Where the view's cells are, row by row: [2, heading, 25] of rows down and columns right from the agent."""
    cdef int32_t stride = 4 * VIEW, half = stride // 2
    offsets = [
        [seen_offset(heading, stride, turns, row, column) for row in range(VIEW) for column in range(VIEW)]
        for heading in range(4)
    ]
    rows, columns = np.divmod(np.array(offsets) + half, stride)
    return np.array([rows, columns - half])
