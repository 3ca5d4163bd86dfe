from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from sattl.dfa.graph import Graph
from sattl.omega.budget import WorkBudget

_Key = TypeVar("_Key", bound=Hashable)
_Row = tuple[int, dict[int, tuple[_Key, int]], Sequence[_Key]]

class Leaves:
    def __init__(self, nodes: NDArray[np.int32], count: int, budget: WorkBudget) -> None: ...
    def of(self, root: int) -> list[int]: ...

def assemble(
    leaves: Leaves,
    start: _Key,
    row_of: Callable[[_Key], _Row[_Key]],
    budget: WorkBudget,
) -> tuple[NDArray[np.int32], list[int], list[int], list[int], list[list[int]]]: ...
def merged(graph: Graph, colours: list, budget: WorkBudget) -> tuple[Graph, list[int]]: ...
def components(sources: list[int], targets: list[int], edges: Iterable[int]) -> list[tuple[list[int], list[int]]]: ...
