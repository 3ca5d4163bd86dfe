from collections.abc import Sequence

from sattl.dfa.diagrams import Diagrams
from sattl.omega.deterministic import Deterministic
from sattl.omega.ldba import Ldba

def to_ldba(atoms: Sequence[str], automaton: Deterministic, conditions: Diagrams) -> Ldba: ...
