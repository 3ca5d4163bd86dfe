"""Compiles a formula to its minimal DFA, by the first of a few plans that stays within the budget."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress

from sattl.dfa.budget import Budget
from sattl.dfa.composition import Composition, LargePieceError
from sattl.dfa.dfa import Dfa
from sattl.dfa.graph import Graph
from sattl.dfa.subformulas import Subformulas
from sattl.dfa.system import System
from sattl.errors import LimitError, require_known
from sattl.limits import MAX_STATES
from sattl.logic.languages import AnyFormula
from sattl.logic.ltlf import Ltlf
from sattl.logic.parser import as_formula
from sattl.logic.semantics import DEFAULT_SEMANTICS, READINGS, Semantics
from sattl.logic.syntax import Formula, has_sequence
from sattl.logic.translation import to_ltlf

_FIRST_TRY_STATES = 10_000  # of a piece, before other plans get their turn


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
    parts = Subformulas(tree)
    with suggesting_chop(semantics, formula):
        dfa = _compile(tree, parts, dict.fromkeys(parts.atom_orders()), Budget(max_states))
    return Dfa(dfa.atoms, dfa.graph, tree)


@contextmanager
def suggesting_chop(semantics: Semantics, *formulas: AnyFormula | str) -> Iterator[None]:
    """Adds what else to use to a `LimitError`, where the reading of `;` may be what made a DFA so large."""
    try:
        yield
    except LimitError as error:
        tasks = [as_formula(formula) for formula in formulas if isinstance(formula, Formula | str)]
        if semantics == "chop" or not any(map(has_sequence, tasks)):
            raise
        raise LimitError(
            f"{error} Under {semantics}, a chain of n tasks can need 2^n states. It needs about n in the automaton "
            "that pays the rewards (sattl compile --task-automaton), and under --semantics chop, which ignores the "
            "safety condition of each task after a ';'."
        ) from None


def as_ltlf(formula: Formula | Ltlf | str, semantics: Semantics) -> Ltlf:
    """An LTLf tree as it is, or the translation of SATTL."""
    require_known("semantics", semantics, READINGS)
    return formula if isinstance(formula, Ltlf) else to_ltlf(formula, semantics)


def compile_graph(formula: Ltlf, atoms: Sequence[str], budget: Budget) -> Graph:
    """The minimal DFA of a formula over exactly these atoms, in this order, so that products can be taken."""
    return _compile(formula, Subformulas(formula), [atoms], budget).graph


def _compile(formula: Ltlf, parts: Subformulas, orders: Iterable[Sequence[str]], budget: Budget) -> Dfa:
    """Try the formula in pieces and then whole, for each order of its atoms, and at last allow large pieces.

    Pieces are nearly always the quickest. But one can be large for want of the others, or of a good order.
    """
    first_try = Budget(min(budget.states, _FIRST_TRY_STATES))
    to_retry = []
    for order in orders:
        composition = Composition(parts, order, budget)
        try:
            return Dfa(order, composition.in_pieces(formula, first_try))
        except LargePieceError:
            to_retry.append(composition)
        except LimitError:
            pass
        with suppress(LimitError):
            return Dfa(order, composition.whole(formula, first_try))
    for composition in to_retry:
        with suppress(LimitError):
            return Dfa(composition.atoms, composition.in_pieces(formula, budget))
    raise budget.exceeded()


def one_atom_at_most(atoms: Sequence[str], budget: Budget) -> Graph:
    """The minimal DFA of the non-empty traces in which no step has two atoms."""
    system = System(atoms, budget)
    diagrams = system.diagrams
    rule, again = system.new_obligation()
    none = at_most_one = diagrams.ite(system.more, again, 1)  # of the atoms taken so far, and the same at later steps
    for atom in map(diagrams.variable, reversed(range(len(atoms)))):
        at_most_one = diagrams.ite(atom, none, at_most_one)
        none = diagrams.ite(atom, 0, none)
    system.rules[rule] = at_most_one
    return system.determinise(again)
