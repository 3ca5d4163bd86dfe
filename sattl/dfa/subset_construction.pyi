from collections.abc import Sequence

from sattl.dfa.diagrams import Diagrams
from sattl.dfa.graph import Graph

def explore(diagrams: Diagrams, more: int, rules: Sequence[int], start: int) -> Graph: ...
