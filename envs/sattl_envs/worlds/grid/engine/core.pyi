from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sattl_envs.worlds.grid.grid import Bytes, Grid
from sattl_envs.worlds.grid.tables import Tables
from sattl_envs.worlds.grid.tasks.shape import Shape

class Engine:
    def __init__(
        self,
        tables: Tables,
        episodes: NDArray[np.void],
        grids: Bytes,
        orders: NDArray[np.int32] | None,
        world: Grid,
        rewards: NDArray[np.float64],
        attempts: int,
    ) -> None: ...
    def reset(self, which: NDArray[np.bool_], scratch: NDArray[np.int32]) -> bool: ...
    def observe(self, envs: NDArray[np.intp], observations: Bytes) -> None: ...
    def instruct_afresh(self, envs: NDArray[np.intp]) -> None: ...
    def jump(self, envs: NDArray[np.intp], states: NDArray[np.int32]) -> list[bool]: ...
    def describe(self, texts: NDArray[np.object_], shapes: Sequence[Shape], names: tuple[str, ...]) -> None: ...
    def step(
        self,
        start: int,
        stop: int,
        scratch: NDArray[np.int32],
        actions: NDArray[np.int64],
        restart: bool,
        cut: int,
        observations: Bytes,
        rewards: NDArray[np.float64],
        flags: NDArray[np.bool_],
        counts: NDArray[np.int64],
    ) -> bool: ...
