from numpy.typing import NDArray

class Objective:
    def __init__(
        self, successors: NDArray, gains: NDArray, stops: NDArray, jumps: NDArray, ceilings: NDArray, may_revisit: bool
    ) -> None: ...
    def best_path(self, moves: NDArray, labels: NDArray, pose: int, row: int, steps: int) -> list[int] | None: ...
