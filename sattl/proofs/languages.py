"""Sets of traces over one list of atoms, and shortest traces that tell them apart."""

from typing import NamedTuple

from sattl.dfa.algebra import product
from sattl.dfa.budget import Budget
from sattl.dfa.compiler import as_ltlf, compile_graph, one_atom_at_most
from sattl.dfa.composition import combine
from sattl.dfa.dfa import Dfa
from sattl.dfa.graph import BOTH, ONLY_LEFT, Graph
from sattl.limits import MAX_STATES
from sattl.logic.labels import Label
from sattl.logic.ltlf import Ltlf, atoms_of
from sattl.logic.semantics import DEFAULT_SEMANTICS, Semantics
from sattl.logic.syntax import Formula


class Languages:
    """With `exclusive`, only traces with at most one atom per step count."""

    def __init__(self, *formulas: Formula | Ltlf, exclusive: bool, max_states: int) -> None:
        self.atoms = tuple(dict.fromkeys(atom for formula in formulas for atom in atoms_of(formula)))
        self.budget = Budget(max_states)
        self._assumed = [one_atom_at_most(self.atoms, self.budget)] if exclusive else []

    def of(self, formula: Formula | Ltlf, semantics: Semantics) -> Graph:
        graph = compile_graph(as_ltlf(formula, semantics), self.atoms, self.budget)
        return combine([graph, *self._assumed], BOTH, self.budget)

    def shortest(self, language: Graph) -> list[Label] | None:
        return Dfa(self.atoms, language).shortest_trace()

    def only_in(self, one: Graph, other: Graph) -> list[Label] | None:
        return self.shortest(product(one, other, ONLY_LEFT, self.budget))

    def compare(self, first: Graph, second: Graph) -> "Comparison":
        return Comparison(self.only_in(first, second), self.only_in(second, first))


class Comparison(NamedTuple):
    """A shortest trace that satisfies only the first formula, and only the second; None where there is none."""

    only_first: list[Label] | None
    only_second: list[Label] | None

    @property
    def equivalent(self) -> bool:
        return self.only_first is None and self.only_second is None

    @property
    def shortest(self) -> list[Label] | None:
        return min(filter(None, self), key=len, default=None)


def compare(
    first: Formula | Ltlf | str,
    second: Formula | Ltlf | str,
    semantics: Semantics = DEFAULT_SEMANTICS,
    *,
    exclusive: bool = False,
    max_states: int = MAX_STATES,
) -> Comparison:
    """Decide whether two formulas have the same traces, or one implies the other.

    Args:
        first, second: SATTL, or LTLf trees.
        semantics: the reading of SATTL's `;` and `end`.
        exclusive: count only traces with at most one atom at each step.
        max_states: raise a `LimitError` rather than build a larger automaton.
    """
    trees = as_ltlf(first, semantics), as_ltlf(second, semantics)
    languages = Languages(*trees, exclusive=exclusive, max_states=max_states)
    return languages.compare(*(languages.of(tree, semantics) for tree in trees))
