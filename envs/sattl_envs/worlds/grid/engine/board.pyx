"""The constants, enums and records of board.pxd, for Python."""

import numpy as np

cdef Layout layout
cdef Pool pool
cdef Shape shape
cdef State state
cdef Episode episode

LAYOUT = np.asarray(<Layout[:1]> &layout).dtype
POOL = np.asarray(<Pool[:1]> &pool).dtype
SHAPE = np.asarray(<Shape[:1]> &shape).dtype
STATE = np.asarray(<State[:1]> &state).dtype
EPISODE = np.asarray(<Episode[:1]> &episode).dtype
