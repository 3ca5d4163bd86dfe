import numpy as np
from numpy.typing import NDArray

from sattl_envs.worlds.grid.grid import Bytes

UNSEEN: int

def first_actions(
    maps: Bytes,
    wanted: NDArray,
    tolls: NDArray[np.int32],
    poses: NDArray[np.int32],
    sizes: NDArray[np.int32],
    turns: bool,
) -> NDArray[np.int64]: ...
