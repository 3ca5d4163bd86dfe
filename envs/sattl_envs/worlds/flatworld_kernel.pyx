"""FlatWorld's dynamics. A state is x and y."""

from libc.math cimport fabs
from libc.stdint cimport int64_t, uint8_t, uint64_t

from sattl_envs.worlds.randomness cimport next_uniform

import numpy as np

COLOURS = ("red", "magenta", "yellow", "orange", "blue", "green", "aqua")
CIRCLES = (  # colour, x, y, radius
    ("red", -1.4, 0.55, 0.4),
    ("red", 0.5, -1.3, 0.35),
    ("magenta", -1.1, 1.1, 0.5),
    ("yellow", -1.0, -1.2, 0.3),
    ("orange", -1.53, -0.5, 0.32),
    ("blue", 0.1, 0.0, 0.8),
    ("green", 0.7, 0.7, 0.5),
    ("green", 1.5, -0.75, 0.4),
    ("aqua", 0.8, 0.2, 0.3),
)
EDGE = 2.0
_DIRECTIONS = np.array([(0, 1), (1, 0), (0, -1), (-1, 0), (1, 1), (1, -1), (-1, 1), (-1, -1), (0, 0)])

cdef double edge = EDGE
cdef const double[:, ::1] circles = np.array([circle[1:] for circle in CIRCLES])
cdef const int64_t[::1] bits = np.array([1 << COLOURS.index(circle[0]) for circle in CIRCLES], np.int64)
cdef const double[:, ::1] strides = 0.08 * _DIRECTIONS / np.linalg.norm(_DIRECTIONS, axis=1, keepdims=True).clip(1)


cdef inline int64_t colours_at(double x, double y) noexcept nogil:
    """A bit for each colour that holds at a point."""
    cdef int64_t found = 0
    cdef Py_ssize_t circle
    cdef double east, north
    for circle in range(circles.shape[0]):
        east = x - circles[circle, 0]
        north = y - circles[circle, 1]
        found |= bits[circle] * (east * east + north * north < circles[circle, 2] * circles[circle, 2])
    return found


def place(double[:, ::1] states, uint64_t[::1] streams, const uint8_t[::1] which):
    """Draw a start outside every circle."""
    cdef Py_ssize_t env
    with nogil:
        for env in range(states.shape[0]):
            while which[env]:
                states[env, 0] = next_uniform(&streams[env], -edge, edge)
                states[env, 1] = next_uniform(&streams[env], -edge, edge)
                if not colours_at(states[env, 0], states[env, 1]):
                    break


def move(
    double[:, ::1] states, const int64_t[::1] actions, const uint8_t[::1] which, int64_t[::1] held, uint8_t[::1] left
):
    """Take one stride. Leaving the square terminates the episode."""
    cdef Py_ssize_t env
    with nogil:
        for env in range(states.shape[0]):
            if which[env]:
                states[env, 0] += strides[actions[env], 0]
                states[env, 1] += strides[actions[env], 1]
                held[env] = colours_at(states[env, 0], states[env, 1])
                left[env] = fabs(states[env, 0]) > edge or fabs(states[env, 1]) > edge


def look(const double[:, ::1] states, float[:, ::1] positions):
    """The observation is the position."""
    np.copyto(np.asarray(positions), states, "same_kind")
