import numpy as np
from numpy.typing import NDArray

FIELDS: np.dtype[np.void]
STATE_LENGTH: int
RADIUS: float
EDGE: float

def place(states: NDArray, streams: NDArray, which: NDArray) -> None: ...
def move(states: NDArray, controls: NDArray, which: NDArray, held: NDArray, left: NDArray) -> None: ...
def look(states: NDArray, bodies: NDArray, lidars: NDArray) -> None: ...
