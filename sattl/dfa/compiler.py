"""LTLf to its minimal DFA, by the first of a few plans that stays within the budget."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress

from sattl.dfa.budget import Budget
from sattl.dfa.composition import Composition, LargePieceError
from sattl.dfa.dfa import Dfa
from sattl.dfa.graph import Graph
from sattl.dfa.parts import Parts
from sattl.dfa.system import System
from sattl.errors import LimitError, require_known
from sattl.limits import MAX_STATES
from sattl.logic.ltlf import Ltlf
from sattl.logic.parser import as_formula
from sattl.logic.semantics import DEFAULT_SEMANTICS, READINGS, Semantics
from sattl.logic.syntax import Formula, has_sequence
from sattl.logic.translation import to_ltlf

_MODEST = 10_000  # states of a piece, before other plans get their turn


def compile_dfa(
    formula: Formula | Ltlf | str, semantics: Semantics = DEFAULT_SEMANTICS, *, max_states: int = MAX_STATES
) -> Dfa:
    """The minimal DFA of a formula.

    Args:
        formula: SATTL, or an LTLf tree.
        semantics: the reading of SATTL's `;` and `end`.
        max_states: raise a `LimitError` rather than build an automaton with more, even on the way.
    """
    tree = as_ltlf(formula, semantics)
    parts = Parts(tree)
    with suggesting_chop(semantics, formula):
        return _compile(tree, parts, dict.fromkeys(map(tuple, parts.atoms())), Budget(max_states))


@contextmanager
def suggesting_chop(semantics: Semantics, *formulas: Formula | Ltlf | str) -> Iterator[None]:
    """Adds what else to use to a `LimitError`, where the reading of `;` may be what made a DFA so large."""
    try:
        yield
    except LimitError as error:
        tasks = [as_formula(formula) for formula in formulas if not isinstance(formula, Ltlf)]
        if semantics == "chop" or not any(map(has_sequence, tasks)):
            raise
        raise LimitError(
            f"{error} Under {semantics}, a chain of n tasks can need 2^n states. It needs about n in the automaton "
            "that pays the rewards (sattl compile --task-automaton), and under --semantics chop, which ignores the "
            "safety condition of each task after a ';'."
        ) from None


def as_ltlf(formula: Formula | Ltlf | str, semantics: Semantics) -> Ltlf:
    require_known("semantics", semantics, READINGS)
    return formula if isinstance(formula, Ltlf) else to_ltlf(formula, semantics)


def compile_graph(formula: Ltlf, atoms: Sequence[str], budget: Budget) -> Graph:
    """Over these atoms, in this order."""
    return _compile(formula, Parts(formula), [atoms], budget).graph


def _compile(formula: Ltlf, parts: Parts, orders: Iterable[Sequence[str]], budget: Budget) -> Dfa:
    """Pieces are nearly always the quickest. But one can be large for want of the others, or of a good order."""
    modest, hopeful = Budget(min(budget.states, _MODEST)), []
    for order in orders:
        composition = Composition(parts, order, budget)
        try:
            return Dfa(order, composition.in_pieces(formula, modest))
        except LargePieceError:
            hopeful.append(composition)
        except LimitError:
            pass
        with suppress(LimitError):
            return Dfa(order, composition.whole(formula, modest))
    for composition in hopeful:
        with suppress(LimitError):
            return Dfa(composition.atoms, composition.in_pieces(formula, budget))
    raise budget.exceeded()


def one_atom_at_most(atoms: Sequence[str], budget: Budget) -> Graph:
    """The non-empty traces in which no step has two atoms."""
    system = System(atoms, budget)
    diagrams, (rule, again) = system.diagrams, system.new_obligation()
    none = one = diagrams.ite(system.more, again, 1)
    for atom in map(diagrams.variable, reversed(range(len(atoms)))):
        none, one = diagrams.ite(atom, 0, none), diagrams.ite(atom, none, one)
    system.rules[rule] = one
    return system.determinise(again)
