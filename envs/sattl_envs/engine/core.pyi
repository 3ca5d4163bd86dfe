import numpy as np
from numpy.typing import NDArray

from sattl_envs.engine.records import Tables
from sattl_envs.worlds.world import Bytes, World

class Engine:
    def __init__(
        self,
        tables: Tables,
        episodes: NDArray[np.void],
        grids: Bytes,
        orders: NDArray[np.int32] | None,
        world: World,
        rewards: list[float],
        attempts: int,
    ) -> None: ...
    def reset(self, which: Bytes, scratch: NDArray[np.int32]) -> bool: ...
    def observe(self, observations: Bytes) -> None: ...
    def instruct_afresh(self, envs: NDArray[np.intp]) -> None: ...
    def solve(self, answers: Bytes, scratch: NDArray[np.int32]) -> None: ...
    def step(
        self,
        start: int,
        stop: int,
        scratch: NDArray[np.int32],
        actions: NDArray[np.int64],
        autoreset: int,
        cut: int,
        observations: Bytes,
        rewards: NDArray[np.float64],
        flags: Bytes,
        counts: NDArray[np.int64],
    ) -> bool: ...
