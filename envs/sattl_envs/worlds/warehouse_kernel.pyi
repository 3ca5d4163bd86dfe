import numpy as np
from numpy.typing import NDArray

FIELDS: np.dtype[np.void]
STATE_LENGTH: int
SIDE: float
REACH: float
RECTANGLES: dict[str, tuple[float, float, float, float]]

def place(states: NDArray, streams: NDArray, which: NDArray) -> None: ...
def move(
    states: NDArray, controls: NDArray, choices: NDArray, which: NDArray, held: NDArray, left: NDArray
) -> None: ...
def look(states: NDArray, bodies: NDArray, lidars: NDArray) -> None: ...
