from collections.abc import Sequence

from sattl.dfa.diagrams import Diagrams
from sattl.dfa.graph import Graph

def explore_breakpoints(
    diagrams: Diagrams, more: int, rules: Sequence[int], weakened: Sequence[int], start: int
) -> Graph: ...
def explore(diagrams: Diagrams, more: int, rules: Sequence[int], start: int) -> Graph: ...
