"""LTLf to its minimal DFA. The parts of a Boolean combination are compiled and minimised first."""

from collections.abc import Sequence
from contextlib import suppress

from sattl.dfa.algebra import minimise, product
from sattl.dfa.budget import Budget
from sattl.dfa.dfa import Dfa
from sattl.dfa.graph import BOTH, EITHER, ONLY_ONE, Graph
from sattl.dfa.system import System
from sattl.dfa.unfolding import Unfolding
from sattl.errors import LimitError, require_known
from sattl.limits import MAX_STATES
from sattl.logic.ltlf import And, Iff, Implies, Ltlf, Not, Or, atoms_of
from sattl.logic.semantics import READINGS, Semantics
from sattl.logic.syntax import Formula
from sattl.logic.translation import to_ltlf
from sattl.logic.tree import Recursion, unwind

_SMALL = 300  # states


def compile_dfa(formula: Formula | Ltlf | str, semantics: Semantics = "chop", *, max_states: int = MAX_STATES) -> Dfa:
    """The minimal DFA of a SATTL formula, under a reading of `;`, or of an LTLf tree."""
    tree = as_ltlf(formula, semantics)
    atoms = atoms_of(tree)
    return Dfa(atoms, compile_graph(tree, atoms, Budget(max_states)))


def as_ltlf(formula: Formula | Ltlf | str, semantics: Semantics) -> Ltlf:
    require_known("semantics", semantics, READINGS)
    return formula if isinstance(formula, Ltlf) else to_ltlf(formula, semantics)


def compile_graph(formula: Ltlf, atoms: Sequence[str], budget: Budget) -> Graph:
    """A small automaton is quickest built whole. One that outgrows a small budget is built from its parts."""
    if isinstance(formula, Not | And | Or | Implies | Iff):
        with suppress(LimitError):
            return _whole(formula, atoms, Budget(min(budget.states, _SMALL)))
    known: dict[tuple[Ltlf, bool], Graph] = {}

    def build(node: Ltlf, positive: bool) -> Recursion[Graph]:
        """Negations are pushed inwards, so that no part accepts the empty trace."""
        kind = type(node)
        if (node, positive) in known:
            return known[node, positive]
        if kind is Not:
            graph = yield build(node.children[0], not positive)
        elif kind is Iff:
            sides = [(yield build(node.children[0], not positive)), (yield build(node.children[1], True))]
            graph = combine(sides, ONLY_ONE, budget)
        elif kind in (And, Or, Implies):
            parts = []
            for index, child in enumerate(node.children):
                parts.append((yield build(child, positive != (kind is Implies and index == 0))))
            graph = combine(parts, BOTH if (kind is And) == positive else EITHER, budget)
        else:
            graph = _whole(node if positive else Not(node), atoms, budget)
        known[node, positive] = graph
        return graph

    return unwind(build(formula, True))


def _whole(formula: Ltlf, atoms: Sequence[str], budget: Budget) -> Graph:
    system = Unfolding(atoms, budget)
    return system.determinise(system.start(formula))


def combine(graphs: Sequence[Graph], table: int, budget: Budget) -> Graph:
    if len(graphs) == 1:
        return graphs[0]
    left, right = (combine(half, table, budget) for half in (graphs[: len(graphs) // 2], graphs[len(graphs) // 2 :]))
    return minimise(product(left, right, table, budget), budget)


def one_atom_at_most(atoms: Sequence[str], budget: Budget) -> Graph:
    """The non-empty traces in which no step has two atoms."""
    system = System(atoms, budget)
    diagrams, (rule, again) = system.diagrams, system.oblige()
    none = one = diagrams.ite(system.more, again, 1)
    for atom in map(diagrams.variable, reversed(range(len(atoms)))):
        none, one = diagrams.ite(atom, 0, none), diagrams.ite(atom, none, one)
    system.rules[rule] = one
    return system.determinise(again)
