"""Zones' dynamics. A state is a row of doubles, laid out as `State`."""

from libc.math cimport M_PI, fabs
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memset

from sattl_envs.worlds.point_mass cimport Point, drive, is_near_any, sense
from sattl_envs.worlds.randomness cimport next_uniform

import numpy as np

cdef State example

FIELDS = np.asarray(<State[:1]> &example).dtype  # a state's numbers, by name
STATE_LENGTH = sizeof(State) // sizeof(double)
RADIUS = 0.4  # of a disc
EDGE = 3.3  # an episode terminates past this x or y

cdef double radius = RADIUS, edge = EDGE
cdef double spread = 1.95  # the largest x or y of a disc or a start
cdef double apart = 1.1  # the least distance between two of those


cdef bint scatter(Point* points, uint64_t* stream) noexcept nogil:
    """Draw the discs and then the agent. Now and then the earlier ones leave no room, and it gives up."""
    cdef int32_t placed = 0
    for _ in range(10_000):
        points[placed].x = next_uniform(stream, -spread, spread)
        points[placed].y = next_uniform(stream, -spread, spread)
        placed += not is_near_any(points[placed], points, placed, apart)
        if placed > DISCS:
            return True
    return False


def place(double[:, ::1] states, uint64_t[::1] streams, const uint8_t[::1] which):
    """Draw the discs, and a start at rest."""
    cdef Py_ssize_t env
    cdef State* state
    with nogil:
        for env in range(states.shape[0]):
            if which[env]:
                state = <State*> &states[env, 0]
                memset(state, 0, sizeof(State))
                while not scatter(<Point*> state, &streams[env]):
                    pass
                state.body.heading = next_uniform(&streams[env], -M_PI, M_PI)


def move(
    double[:, ::1] states, const double[:, ::1] controls, const uint8_t[::1] which, int64_t[::1] held, uint8_t[::1] left
):
    """Apply thrust and turn for one step."""
    cdef Py_ssize_t env
    cdef State* state
    cdef int32_t disc
    with nogil:
        for env in range(states.shape[0]):
            if not which[env]:
                continue
            state = <State*> &states[env, 0]
            drive(&state.body, controls[env, 0], controls[env, 1])
            for disc in range(DISCS):
                held[env] |= is_near_any(state.body.position, &state.discs[disc], 1, radius) << disc // 2
            left[env] = fabs(state.body.position.x) > edge or fabs(state.body.position.y) > edge


def look(const double[:, ::1] states, float[:, ::1] bodies, float[:, :, ::1] lidars):
    """The agent's own motion, and a lidar for each colour."""
    cdef Py_ssize_t env
    cdef const State* state
    with nogil:
        for env in range(states.shape[0]):
            state = <const State*> &states[env, 0]
            bodies[env, 0] = state.body.acceleration.x
            bodies[env, 1] = state.body.acceleration.y
            bodies[env, 2] = state.body.velocity.x
            bodies[env, 3] = state.body.velocity.y
            bodies[env, 4] = state.body.spin
            sense(&state.body, state.discs, &lidars[env, 0, 0], 2)
