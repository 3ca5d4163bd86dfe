"""Decides whether an episode can be finished without a violation."""

from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memset

from sattl_envs.engine.board cimport FAIL, FINISH, MAX_LETTERS, PADDING, VIOLATION, Episode, State, moved


cdef bint can_finish(
    const Episode* episode, const uint8_t* grid, const State* states, int32_t count, bint turns, int32_t* scratch
) noexcept nogil:
    """`scratch` holds three numbers per pose and state. A node is state * poses + pose.

    It follows all clean runs at once, step by step. A node is visited once or, if time's running out can finish
    the formula, once a step.
    """
    cdef int32_t stride = episode.size + 2 * PADDING, poses = 4 * stride * stride, nodes = poses * count
    cdef int32_t* seen_at = scratch
    cdef int32_t* layer = scratch + nodes
    cdef int32_t* later = scratch + 2 * nodes
    cdef int32_t step, index, action, pose, column, after, found, size = 1
    cdef const State* state
    cdef bint holds_out = False
    for index in range(count):
        for column in range(MAX_LETTERS):
            holds_out |= states[index].outcome[MAX_LETTERS + column] == FINISH != states[index].outcome[column]
    memset(seen_at, 0, nodes * sizeof(int32_t))
    layer[0] = episode.state * poses + 4 * episode.cell + episode.heading
    for step in range(episode.steps + 1, episode.horizon + 1):
        found = 0
        for index in range(size):
            state = &states[layer[index] // poses]
            for action in range(4 - turns):
                pose = moved(grid, stride, turns, layer[index] % poses, action)
                column = episode.letter_of[grid[pose >> 2]] + MAX_LETTERS * (step == episode.horizon)
                if state.outcome[column] == FINISH:
                    return True
                after = state.successor[column] * poses + pose
                if state.outcome[column] == VIOLATION or state.outcome[column] == FAIL:
                    continue
                if not seen_at[after] or (holds_out and seen_at[after] < step):
                    seen_at[after], later[found] = step, after
                    found += 1
        layer, later, size = later, layer, found
    return False
