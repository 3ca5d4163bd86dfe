"""The search behind the walkers: the cheapest way to a wanted tile, on the part of a map that has been seen."""

from libc.stdint cimport int32_t, int64_t, uint8_t

from sattl_envs.worlds.grid.engine.board cimport MAX_AREA, MAX_TILES, PADDING, moved

import numpy as np


cpdef enum:
    UNSEEN = MAX_TILES  # in place of a tile

cdef enum:
    POSES = 4 * MAX_AREA
    FAR = 1 << 30


def first_actions(
    const uint8_t[:, ::1] maps, const uint8_t[:, ::1] wanted, const int32_t[:, ::1] tolls, const int32_t[::1] poses,
    const int32_t[::1] sizes, bint turns,
):
    """For each walker, the action that begins its cheapest way to a wanted tile, or -1 if it has none.

    Args:
        maps: [walker, cell], with `UNSEEN` where it has not looked.
        wanted: [walker, tile], whether a way may end on such a tile. One that reaches `UNSEEN` goes no further.
        tolls: [walker, tile], what a step that ends on such a tile costs.
    """
    actions = np.empty(len(maps), np.int64)
    cdef int64_t[::1] found = actions
    cdef int32_t[:, ::1] scratch = np.empty((4, POSES), np.int32)
    cdef Py_ssize_t row
    cdef int32_t stride
    with nogil:
        for row in range(maps.shape[0]):
            stride = sizes[row] + 2 * PADDING
            found[row] = search(&maps[row, 0], &wanted[row, 0], &tolls[row, 0], poses[row], stride, turns, scratch)
    return actions


cdef int32_t search(
    const uint8_t* grid, const uint8_t* wanted, const int32_t* tolls, int32_t start, int32_t stride, bint turns,
    int32_t[:, ::1] scratch,
) noexcept nogil:
    """The Bellman-Ford algorithm, with a circular queue of the poses whose cost has fallen."""
    cdef int32_t* costs = &scratch[0, 0]
    cdef int32_t* first_action = &scratch[1, 0]
    cdef int32_t* queue = &scratch[2, 0]
    cdef int32_t* is_queued = &scratch[3, 0]
    cdef int32_t pose, action, after, cost, head = 0, length = 1, best_cost = FAR, best_action = -1
    cdef uint8_t tile
    for pose in range(4 * stride * stride):
        costs[pose] = FAR
        is_queued[pose] = False
    costs[start] = 0
    queue[0] = start
    while length:
        pose = queue[head]
        head = (head + 1) % POSES
        length -= 1
        is_queued[pose] = False
        for action in range(4 - turns):
            after = moved(grid, stride, turns, pose, action)
            tile = grid[after >> 2]
            cost = costs[pose] + tolls[tile]
            if cost >= min(costs[after], best_cost):
                continue
            costs[after] = cost
            first_action[after] = action if pose == start else first_action[pose]
            if wanted[tile]:
                best_cost = cost
                best_action = first_action[after]
            elif tile != UNSEEN and not is_queued[after]:
                queue[(head + length) % POSES] = after
                length += 1
                is_queued[after] = True
    return best_action
