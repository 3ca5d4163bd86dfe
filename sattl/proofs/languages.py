"""Equivalence and implication of formulas, decided on their automata, with short traces that tell them apart."""

from typing import Any, NamedTuple

from sattl.dfa.algebra import product
from sattl.dfa.budget import Budget
from sattl.dfa.compiler import as_ltlf, compile_graph, one_atom_at_most, suggesting_chop
from sattl.dfa.composition import combine
from sattl.dfa.dfa import Dfa
from sattl.dfa.graph import BOTH, ONLY_LEFT, Graph
from sattl.errors import SattlError
from sattl.limits import MAX_STATES
from sattl.logic.labels import Label
from sattl.logic.languages import AnyFormula
from sattl.logic.ltl import Lasso, Ltl
from sattl.logic.ltlf import TRUE, Always, And, Atom, Ltlf, Not, Or, atoms_of
from sattl.logic.semantics import DEFAULT_SEMANTICS, Semantics
from sattl.logic.syntax import Formula
from sattl.omega.compiler import compile_ldba
from sattl.omega.ldba import Ldba

Witness = list[Label] | Lasso  # a finite trace, or an infinite one


class Comparison(NamedTuple):
    """A shortest trace that satisfies only the first formula, and only the second; None where there is none.

    For LTL each is a `Lasso`, which is short but need not be the shortest.
    """

    only_first: Witness | None
    only_second: Witness | None

    @property
    def equivalent(self) -> bool:
        """Whether the same traces satisfy both."""
        return self.only_first is None and self.only_second is None

    @property
    def shortest(self) -> Any:
        """The shorter of the traces on which the two differ, or None."""
        return min(filter(None, self), key=_length, default=None)


def compare(
    first: AnyFormula | str,
    second: AnyFormula | str,
    semantics: Semantics = DEFAULT_SEMANTICS,
    *,
    exclusive: bool = False,
    max_states: int = MAX_STATES,
) -> Comparison:
    """Decide whether two formulas have the same traces, or one implies the other.

    Args:
        first, second: SATTL or LTLf, or else both LTL.
        semantics: the reading of SATTL's `;` and `end`.
        exclusive: count only traces with at most one atom at each step.
        max_states: raise a `LimitError` rather than build a larger automaton.
    """
    if isinstance(first, Ltl) and isinstance(second, Ltl):
        return InfiniteLanguages(first, second, exclusive=exclusive, max_states=max_states).compare(first, second)
    if isinstance(first, Ltl) or isinstance(second, Ltl):
        raise SattlError(
            "LTL is read over infinite traces, and the other formula over finite ones. Give two of a kind."
        )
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

    def tested(self, language: Graph) -> set[str]:
        """The atoms that can change a verdict."""
        return {self.atoms[index] for index in set(language.nodes[:, 0].tolist())}

    def are_equal(self, first: Graph, second: Graph) -> bool:
        """Whether two minimal DFAs have one language. If their sizes differ, their product need not be built."""
        return len(first.roots) == len(second.roots) and self.compare(first, second).equivalent

    def compare(self, first: Graph, second: Graph) -> Comparison:
        """How two languages differ."""
        return Comparison(self.only_in(first, second), self.only_in(second, first))


class InfiniteLanguages:
    """The same for LTL. A language is kept as its formula, since these automata have no cheap complement."""

    def __init__(self, *formulas: Ltl, exclusive: bool, max_states: int) -> None:
        self.max_states = max_states
        none: Ltlf = TRUE  # of the atoms so far
        at_most_one: Ltlf = TRUE
        for atom in map(Atom, dict.fromkeys(name for formula in formulas for name in formula.atoms if exclusive)):
            at_most_one = Or(And(atom, none), And(Not(atom), at_most_one))
            none = And(Not(atom), none)
        self._assumption = Always(at_most_one)

    def of(self, formula: Ltl | Ltlf) -> Ltl:
        """The language of a formula, or of a part of one."""
        return formula if isinstance(formula, Ltl) else Ltl.of(formula)

    def shortest(self, language: Ltl) -> Lasso | None:
        """A short trace of a language, or None if it is empty."""
        return self._automaton(language.body).accepted_lasso()

    def only_in(self, one: Ltl, other: Ltl) -> Lasso | None:
        """A short trace of one language that the other lacks, or None if it includes the first."""
        return self._automaton(one.body, Not(other.body)).accepted_lasso()

    def tested(self, language: Ltl) -> set[str]:
        """The atoms that its automaton tests. No other can change a verdict."""
        automaton = self._automaton(language.body)
        return {automaton.atoms[index] for index in set(automaton.edges.nodes[:, 0].tolist())}

    def are_equal(self, first: Ltl, second: Ltl) -> bool:
        """Whether two languages have the same traces."""
        return self.only_in(first, second) is None and self.only_in(second, first) is None

    def compare(self, first: Ltl, second: Ltl) -> Comparison:
        """How two languages differ."""
        return Comparison(self.only_in(first, second), self.only_in(second, first))

    def _automaton(self, *conjuncts: Ltlf) -> Ldba:
        return compile_ldba(Ltl(And(*conjuncts, self._assumption)), max_states=self.max_states)


def _length(trace: Witness) -> int:
    return len(trace.prefix) + len(trace.cycle) if isinstance(trace, Lasso) else len(trace)
