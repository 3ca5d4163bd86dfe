"""The search behind `BlindWalker`: the cheapest way to something new, on the part of a map that has been seen."""

from libc.stdint cimport int32_t, int64_t, uint8_t

from sattl_envs.worlds.grid.engine.board cimport FLOOR, MAX_AREA, MAX_TILES, PADDING, moved

import numpy as np


cpdef enum:
    UNSEEN = MAX_TILES  # in place of a tile

cdef enum:
    FLOOR_COST = 5  # of a step that ends on the floor. Any other step costs 1.
    UNSEEN_COST = 8  # of the step onto a cell that has not been seen
    POSES = 4 * MAX_AREA
    FAR = 1 << 30


def first_actions(
    const uint8_t[:, ::1] maps, const uint8_t[:, ::1] tried, const int32_t[::1] poses, const int32_t[::1] sizes,
    bint turns,
):
    """For each walker, the action that begins its cheapest way to a tile that it has not tried, or -1 if it has none.

    Args:
        maps: [walker, cell], with `UNSEEN` where it has not looked.
        tried: [walker, tile], whether it has stood on such a tile. That is false for `UNSEEN`.
    """
    actions = np.empty(len(maps), np.int64)
    cdef int64_t[::1] found = actions
    cdef int32_t[:, ::1] scratch = np.empty((4, POSES), np.int32)
    cdef Py_ssize_t row
    with nogil:
        for row in range(maps.shape[0]):
            found[row] = search(&maps[row, 0], &tried[row, 0], poses[row], sizes[row] + 2 * PADDING, turns, scratch)
    return actions


cdef int32_t search(
    const uint8_t* grid, const uint8_t* tried, int32_t start, int32_t stride, bint turns, int32_t[:, ::1] scratch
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
            cost = costs[pose] + (UNSEEN_COST if tile == UNSEEN else FLOOR_COST if tile == FLOOR else 1)
            if cost >= min(costs[after], best_cost):
                continue
            costs[after] = cost
            first_action[after] = action if pose == start else first_action[pose]
            if not tried[tile]:
                best_cost = cost
                best_action = first_action[after]
            elif not is_queued[after]:
                queue[(head + length) % POSES] = after
                length += 1
                is_queued[after] = True
    return best_action
