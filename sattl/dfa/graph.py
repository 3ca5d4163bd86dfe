"""The arrays of a DFA, as the Cython algorithms pass them on."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Graph(NamedTuple):
    """A DFA's transitions and accepting states, with atoms as numbers. `Dfa` adds their names.

    State 0 is the start. To find a successor, follow references from the state's root until one is a state: a reference
    r is node r if r >= 0, and otherwise state ~r.

    A node's references are to earlier nodes, and to ones that test later atoms.
    """

    nodes: NDArray[np.int32]  # rows of (atom, reference if false, reference if true)
    roots: NDArray[np.int32]  # per state, a reference
    accepting: NDArray[np.bool_]  # per state


# Truth tables for `algebra.product`. Bit 2x + y is the product's verdict where the two DFAs' are x and y.
BOTH = 0b1000
EITHER = 0b1110
ONLY_ONE = 0b0110
ONLY_LEFT = 0b0100
