import numpy as np
from numpy.typing import NDArray

from sattl_envs.worlds.grid.grid import Bytes

def moves_on(grid: Bytes, size: int, turns: bool) -> NDArray[np.intp]: ...
def view_offsets(turns: bool) -> NDArray[np.intp]: ...
