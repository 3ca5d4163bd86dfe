from sattl_envs.worlds.point_mass cimport Body, Point


cdef enum:
    DISCS = 8  # two of each colour, side by side

cdef struct State:
    Point discs[DISCS]
    Body body
