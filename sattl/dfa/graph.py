"""The arrays of a DFA, as the Cython algorithms pass them on."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Graph(NamedTuple):
    """State 0 is the start. A reference r is node r if r >= 0, and otherwise state ~r.

    A node's references are to earlier nodes, and to ones that test later atoms.
    """

    nodes: NDArray[np.int32]  # rows of (atom, reference if false, reference if true)
    roots: NDArray[np.int32]  # per state, a reference
    accepting: NDArray[np.bool_]


# Truth tables for `algebra.product`.
BOTH, EITHER, ONLY_ONE, ONLY_LEFT = 0b1000, 0b1110, 0b0110, 0b0100
