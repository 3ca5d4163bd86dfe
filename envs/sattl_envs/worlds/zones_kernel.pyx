"""Zones' dynamics. A state is a row of doubles, laid out as `State`."""

from libc.math cimport M_PI, atan2f, cos, expf, fabs, floorf, sin, sqrtf
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memset

from sattl_envs.worlds.randomness cimport next_uniform

import numpy as np


cdef enum:
    DISCS = 8  # two of each colour, side by side
    BINS = 16

cdef struct Point:
    double x
    double y

cdef struct State:
    Point discs[DISCS]
    Point position
    double heading  # anticlockwise from the x axis
    Point acceleration
    Point velocity
    double spin

cdef State example

FIELDS = np.asarray(<State[:1]> &example).dtype  # a state's numbers, by name
STATE_LENGTH = sizeof(State) // sizeof(double)
RADIUS = 0.4  # of a disc
EDGE = 3.3  # an episode terminates past this x or y

cdef double radius = RADIUS, edge = EDGE
cdef double tick = 0.05  # the time that a step takes
cdef double spread = 1.95  # the largest x or y of a disc or a start
cdef double apart = 1.1  # the least distance between two of those


cdef inline double squared_distance(Point one, Point other) noexcept nogil:
    return (one.x - other.x) * (one.x - other.x) + (one.y - other.y) * (one.y - other.y)


cdef bint scatter(Point* points, uint64_t* stream) noexcept nogil:
    """Draw the discs and then the agent. Now and then the earlier ones leave no room, and it gives up."""
    cdef int32_t placed = 0, earlier
    for _ in range(10_000):
        points[placed].x = next_uniform(stream, -spread, spread)
        points[placed].y = next_uniform(stream, -spread, spread)
        for earlier in range(placed):
            if squared_distance(points[earlier], points[placed]) < apart * apart:
                break
        else:
            placed += 1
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
                state.heading = next_uniform(&streams[env], -M_PI, M_PI)


def move(
    double[:, ::1] states, const double[:, ::1] actions, const uint8_t[::1] which, int64_t[::1] held, uint8_t[::1] left
):
    """Apply thrust and turn for one tick. docs/arenas.md has the equations."""
    cdef Py_ssize_t env
    cdef State* state
    cdef double thrust
    cdef int32_t disc
    with nogil:
        for env in range(states.shape[0]):
            if not which[env]:
                continue
            state = <State*> &states[env, 0]
            thrust = 2 * actions[env, 0]
            state.acceleration = Point(thrust * cos(state.heading), thrust * sin(state.heading))
            state.velocity.x = 0.92 * (state.velocity.x + tick * state.acceleration.x)
            state.velocity.y = 0.92 * (state.velocity.y + tick * state.acceleration.y)
            state.position.x += tick * state.velocity.x
            state.position.y += tick * state.velocity.y
            state.spin = 3 * actions[env, 1]
            state.heading += tick * state.spin
            for disc in range(DISCS):
                held[env] |= (squared_distance(state.discs[disc], state.position) < radius * radius) << disc // 2
            left[env] = fabs(state.position.x) > edge or fabs(state.position.y) > edge


def look(const double[:, ::1] states, float[:, ::1] bodies, float[:, :, ::1] lidars):
    """The agent's own motion, and a lidar for each colour."""
    cdef Py_ssize_t env
    cdef const State* state
    cdef int32_t disc, index
    cdef float east, north, strength, fraction
    cdef double bearing
    cdef float* row
    with nogil:
        for env in range(states.shape[0]):
            state = <const State*> &states[env, 0]
            bodies[env, 0] = state.acceleration.x
            bodies[env, 1] = state.acceleration.y
            bodies[env, 2] = state.velocity.x
            bodies[env, 3] = state.velocity.y
            bodies[env, 4] = state.spin
            memset(&lidars[env, 0, 0], 0, DISCS // 2 * BINS * sizeof(float))
            for disc in range(DISCS):
                east = state.discs[disc].x - state.position.x
                north = state.discs[disc].y - state.position.y
                strength = expf(-0.5 * sqrtf(east * east + north * north))
                bearing = (atan2f(north, east) - state.heading) * (BINS / (2 * M_PI))  # in bins
                index = <int32_t> floorf(bearing)
                fraction = bearing - index
                row = &lidars[env, disc // 2, 0]
                brighten(row, index, strength)
                brighten(row, index + 1, strength * fraction)
                brighten(row, index - 1, strength * (1 - fraction))


cdef inline void brighten(float* row, int32_t index, float strength) noexcept nogil:
    row[index & (BINS - 1)] = max(row[index & (BINS - 1)], strength)
