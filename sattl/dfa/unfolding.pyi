from collections.abc import Mapping

from sattl.dfa.budget import Budget
from sattl.dfa.graph import Graph
from sattl.logic.ltlf import Ltlf

def unfold_for_ever(formula: Ltlf, levels: Mapping[str, int], budget: Budget) -> Graph: ...
def unfold(formula: Ltlf, levels: Mapping[str, int], budget: Budget) -> Graph: ...
