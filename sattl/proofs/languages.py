"""Equivalence and implication of formulas, decided on their DFAs, with shortest traces that tell them apart."""

from typing import NamedTuple

from sattl.dfa.algebra import product
from sattl.dfa.budget import Budget
from sattl.dfa.compiler import as_ltlf, compile_graph, one_atom_at_most, suggesting_chop
from sattl.dfa.composition import combine
from sattl.dfa.dfa import Dfa
from sattl.dfa.graph import BOTH, ONLY_LEFT, Graph
from sattl.limits import MAX_STATES
from sattl.logic.labels import Label
from sattl.logic.ltlf import Ltlf, atoms_of
from sattl.logic.semantics import DEFAULT_SEMANTICS, Semantics
from sattl.logic.syntax import Formula


class Comparison(NamedTuple):
    """A shortest trace that satisfies only the first formula, and only the second; None where there is none."""

    only_first: list[Label] | None
    only_second: list[Label] | None

    @property
    def equivalent(self) -> bool:
        """Whether the same traces satisfy both."""
        return self.only_first is None and self.only_second is None

    @property
    def shortest(self) -> list[Label] | None:
        """A shortest trace on which the two differ."""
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
    trees = [as_ltlf(formula, semantics) for formula in (first, second)]
    languages = Languages(*trees, semantics=semantics, exclusive=exclusive, max_states=max_states)
    with suggesting_chop(semantics, first, second):
        return languages.compare(*map(languages.of, trees))


class Languages:
    """Builds and compares languages, which are sets of traces, as DFAs that test the same atoms in the same order.

    Args:
        formulas: those whose atoms to test.
        semantics, exclusive, max_states: as for `compare`.
    """

    def __init__(self, *formulas: Formula | Ltlf, semantics: Semantics, exclusive: bool, max_states: int) -> None:
        self.atoms = tuple(dict.fromkeys(atom for formula in formulas for atom in atoms_of(formula)))
        self.semantics = semantics
        self.budget = Budget(max_states)
        self._assumptions = [one_atom_at_most(self.atoms, self.budget)] if exclusive else []

    def of(self, formula: Formula | Ltlf) -> Graph:
        """The minimal DFA of the traces that satisfy a formula."""
        graph = compile_graph(as_ltlf(formula, self.semantics), self.atoms, self.budget)
        return combine([graph, *self._assumptions], BOTH, self.budget)

    def difference(self, one: Graph, other: Graph) -> Graph:
        """The traces of one language that the other lacks."""
        return product(one, other, ONLY_LEFT, self.budget)

    def shortest(self, language: Graph) -> list[Label] | None:
        """A shortest trace of a language, or None if it is empty."""
        return Dfa(self.atoms, language).shortest_trace() if language.accepting.any() else None

    def only_in(self, one: Graph, other: Graph) -> list[Label] | None:
        """A shortest trace of one language that the other lacks, or None if it includes the first."""
        return self.shortest(self.difference(one, other))

    def are_equal(self, first: Graph, second: Graph) -> bool:
        """Whether two minimal DFAs have one language. If their sizes differ, their product need not be built."""
        return len(first.roots) == len(second.roots) and self.compare(first, second).equivalent

    def compare(self, first: Graph, second: Graph) -> Comparison:
        """How two languages differ."""
        return Comparison(self.only_in(first, second), self.only_in(second, first))
