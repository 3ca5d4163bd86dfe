"""Warehouse's dynamics. A state is a row of doubles, laid out as `State`."""

from libc.math cimport M_PI, cos, sin
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memset

from sattl_envs.worlds.point_mass cimport BINS, Body, Point, drive, is_near_any, sense, squared_distance
from sattl_envs.worlds.randomness cimport next_uniform

import numpy as np


cdef enum:
    REGIONS = 3
    KINDS = 2  # of object: vases, and then crates
    EACH = 4  # objects of a kind
    COOLDOWN = 10  # steps after a drop, before that kind can be picked up again

cdef enum:  # the choices. That for a vase is followed by that for a crate.
    PICK_UP = 1
    DROP = PICK_UP + KINDS

cdef struct State:
    Point objects[KINDS * EACH]
    Body body
    double carried[KINDS]  # 0 for none, or 1 more than its place in `objects`
    double cooldowns[KINDS]

cdef struct Rectangle:
    double left
    double bottom
    double right
    double top

cdef State example

FIELDS = np.asarray(<State[:1]> &example).dtype  # a state's numbers, by name
STATE_LENGTH = sizeof(State) // sizeof(double)
SIDE = 6.6
REACH = 0.2  # an object can be picked up from nearer than this
RECTANGLES = {"region_a": (0, 1.5, 2.2, 3.7), "region_b": (3.7, 0, SIDE, 1.5), "door": (5, 5.8, SIDE, SIDE)}

cdef double side = SIDE, reach = REACH
cdef double margin = 0.3  # between a wall and an object or a start
cdef double clearance = 0.2  # likewise, from a region
cdef double apart = 0.4  # the least distance between two of those
cdef double top_speed = 1.15
cdef Rectangle[REGIONS] regions = [Rectangle(one[0], one[1], one[2], one[3]) for one in RECTANGLES.values()]


cdef inline int64_t regions_at(Point point, double grown) noexcept nogil:
    """A bit for each region that holds a point, once it has grown by so much on every side."""
    cdef int64_t bits = 0
    cdef int32_t index
    for index in range(REGIONS):
        if regions[index].left - grown <= point.x <= regions[index].right + grown:
            bits |= (regions[index].bottom - grown <= point.y <= regions[index].top + grown) << index
    return bits


def place(double[:, ::1] states, uint64_t[::1] streams, const uint8_t[::1] which):
    """Draw a start, at rest and empty-handed, and then the objects."""
    cdef Py_ssize_t env
    cdef State* state
    cdef Point[1 + KINDS * EACH] points
    cdef int32_t placed
    with nogil:
        for env in range(states.shape[0]):
            if not which[env]:
                continue
            placed = 0
            while placed <= KINDS * EACH:
                points[placed].x = next_uniform(&streams[env], margin, side - margin)
                points[placed].y = next_uniform(&streams[env], margin, side - margin)
                if not regions_at(points[placed], clearance):
                    placed += not is_near_any(points[placed], points, placed, apart)
            state = <State*> &states[env, 0]
            memset(state, 0, sizeof(State))
            state.body.position = points[0]
            state.body.heading = next_uniform(&streams[env], -M_PI, M_PI)
            for placed in range(KINDS * EACH):
                state.objects[placed] = points[1 + placed]


def move(
    double[:, ::1] states, const double[:, ::1] controls, const int64_t[::1] choices, const uint8_t[::1] which,
    int64_t[::1] held, uint8_t[::1] left,
):
    """Apply thrust and turn for one step, and then pick up or drop."""
    cdef Py_ssize_t env
    cdef State* state
    cdef Point here
    cdef int32_t kind
    with nogil:
        for env in range(states.shape[0]):
            if not which[env]:
                continue
            state = <State*> &states[env, 0]
            drive(&state.body, controls[env, 0], controls[env, 1])
            here = state.body.position
            held[env] = regions_at(here, 0)
            for kind in range(KINDS):
                state.cooldowns[kind] = max(state.cooldowns[kind] - 1, 0)
                if choices[env] == PICK_UP + kind:
                    pick_up(state, kind)
                elif choices[env] == DROP + kind:
                    drop(state, kind)
                held[env] |= (state.carried[kind] != 0) << REGIONS + kind
            left[env] = not (0 <= here.x <= side and 0 <= here.y <= side)


cdef inline void pick_up(State* state, int32_t kind) noexcept nogil:
    if state.carried[kind] or state.cooldowns[kind]:
        return
    cdef double nearest = reach * reach, distance
    cdef int32_t index
    for index in range(kind * EACH, (kind + 1) * EACH):
        distance = squared_distance(state.objects[index], state.body.position)
        if distance < nearest:
            nearest = distance
            state.carried[kind] = 1 + index


cdef inline void drop(State* state, int32_t kind) noexcept nogil:
    if state.carried[kind]:
        state.objects[<int32_t> state.carried[kind] - 1] = state.body.position
        state.carried[kind] = 0
        state.cooldowns[kind] = COOLDOWN


def look(const double[:, ::1] states, float[:, ::1] bodies, float[:, :, ::1] lidars):
    """The agent's motion, where it and the regions are, and what it carries; and a lidar for each kind of object."""
    cdef Py_ssize_t env
    cdef const State* state
    cdef Point ahead, offset
    cdef float* body
    cdef int32_t index, kind
    with nogil:
        for env in range(states.shape[0]):
            state = <const State*> &states[env, 0]
            body = &bodies[env, 0]
            ahead = Point(cos(state.body.heading), sin(state.body.heading))
            show_turned(body, state.body.acceleration, ahead, 2)
            show_turned(body + 2, state.body.velocity, ahead, top_speed)
            body[4] = state.body.spin / 3
            body[5] = state.body.position.x
            body[6] = state.body.position.y
            for index in range(REGIONS):
                offset.x = (regions[index].left + regions[index].right) / 2 - state.body.position.x
                offset.y = (regions[index].bottom + regions[index].top) / 2 - state.body.position.y
                show_turned(body + 7 + 2 * index, offset, ahead, side)
            sense(&state.body, state.objects, &lidars[env, 0, 0], EACH)
            for kind in range(KINDS):
                body[7 + 2 * REGIONS + kind] = state.carried[kind] != 0
                if state.carried[kind]:
                    for index in range(BINS):
                        lidars[env, kind, index] = 1


cdef inline void show_turned(float* pair, Point vector, Point ahead, double unit) noexcept nogil:
    """Write a vector in the agent's frame: how far it points ahead, and how far to the left."""
    pair[0] = (vector.x * ahead.x + vector.y * ahead.y) / unit
    pair[1] = (vector.y * ahead.x - vector.x * ahead.y) / unit
