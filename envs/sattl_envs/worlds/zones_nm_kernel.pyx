"""Non-myopic Zones' dynamics. They are those of Zones, where a disc that is gone lies infinitely far away."""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t

from sattl_envs.worlds.zones_kernel cimport State

from sattl_envs.worlds import zones_kernel

cdef enum:  # each colour's place among the atoms
    GREEN = 1
    PURPLE = 2

place = zones_kernel.place
look = zones_kernel.look


def move(double[:, ::1] states, controls, which, int64_t[::1] held, left):
    """Step as in Zones, and take the green discs away wherever the agent is in a purple one."""
    zones_kernel.move(states, controls, which, held, left)
    cdef Py_ssize_t env
    cdef State* state
    for env in range(states.shape[0]):
        if held[env] & 1 << PURPLE:
            state = <State*> &states[env, 0]
            state.discs[2 * GREEN].x = state.discs[2 * GREEN + 1].x = INFINITY
            held[env] &= ~(1 << GREEN)
