"""Compiles LTL to a limit-deterministic Büchi automaton, by way of a deterministic one with any acceptance."""

import heapq
from collections.abc import Sequence

from sattl.dfa.algebra import minimise
from sattl.dfa.compiler import compile_graph
from sattl.dfa.graph import BOTH, EITHER
from sattl.dfa.subformulas import Subformulas
from sattl.dfa.unfolding import unfold_for_ever
from sattl.errors import SattlError
from sattl.limits import MAX_STATES
from sattl.logic.ltl import Ltl
from sattl.logic.ltlf import And, Ltlf, Or
from sattl.logic.tree import Recursion, unwind
from sattl.omega.budget import WorkBudget
from sattl.omega.cycles import to_ldba
from sattl.omega.deterministic import Algebra, Deterministic
from sattl.omega.hierarchy import GREATEST, GREATEST_UNDER_LEAST, LEAST, LEAST_UNDER_GREATEST, Hierarchy
from sattl.omega.ldba import Ldba


def compile_ldba(formula: Ltl, *, max_states: int = MAX_STATES) -> Ldba:
    """A formula's limit-deterministic Büchi automaton. It is deterministic if any Büchi automaton for it is.

    Args:
        formula: what `parse_ltl` returns.
        max_states: raise a `LimitError` rather than build an automaton with more, even on the way.
    """
    if not isinstance(formula, Ltl):
        raise SattlError(f"compile_ldba takes what parse_ltl returns, not {type(formula).__name__}")
    translation = _Translation(Subformulas(formula.body).atom_orders()[0], WorkBudget(max_states))
    automaton = unwind(translation.build(translation.hierarchy.normal_form(formula.body)))
    return to_ldba(translation.atoms, automaton, translation.algebra.conditions)


class _Translation:
    """Builds deterministic automata over the same atoms, with a mark for each distinct piece."""

    def __init__(self, atoms: Sequence[str], budget: WorkBudget) -> None:
        self.atoms = atoms
        self.budget = budget
        self.hierarchy = Hierarchy(budget)
        self.algebra = Algebra(budget)
        self._levels = {name: level for level, name in enumerate(atoms)}
        self._known: dict[Ltlf, Deterministic] = {}

    def build(self, formula: Ltlf) -> Recursion[Deterministic]:
        """The automaton of a formula that `hierarchy` has made."""
        if formula not in self._known:
            self._known[formula] = yield from self._translate(formula)
        return self._known[formula]

    def _translate(self, formula: Ltlf) -> Recursion[Deterministic]:
        hierarchy = self.hierarchy
        traits = hierarchy.traits[formula]
        if type(formula) in (And, Or):
            if not traits & GREATEST:  # its DFA accepts the prefixes that settle it, and all that follows them
                return self.algebra.buchi(compile_graph(formula, self.atoms, self.budget))
            if traits & LEAST:
                return (yield self._connect(formula))
        elif simpler := hierarchy.distributed(formula) or hierarchy.with_limit_decided(formula):
            return (yield self.build(simpler))
        elif not traits & GREATEST_UNDER_LEAST:
            return self.algebra.buchi(minimise(unfold_for_ever(formula, self._levels, self.budget), self.budget))

        # Its negation either has an automaton as above, or is also nested both ways. Then the easier one is rewritten.
        negation = hierarchy.normal_form(formula, positive=False)
        if traits & LEAST_UNDER_GREATEST and hierarchy.cases_ahead(formula) <= hierarchy.cases_ahead(negation):
            return (yield self.build(hierarchy.with_less_nesting(formula)))
        return self.algebra.complement((yield self.build(negation)))

    def _connect(self, formula: Ltlf) -> Recursion[Deterministic]:
        """The product of a connective's operands, the smallest first. Those that one DFA can judge go together."""
        groups: dict[object, list[Ltlf]] = {}
        for operand in formula.children:
            traits = self.hierarchy.traits[operand]
            groups.setdefault(operand if traits & LEAST and traits & GREATEST else traits & GREATEST, []).append(
                operand
            )
        queue = []
        for place, group in enumerate(groups.values()):
            piece = yield self.build(self.hierarchy.join(type(formula), group))
            queue.append((len(piece.marks), place, piece))
        heapq.heapify(queue)
        while len(queue) > 1:
            _, _, left = heapq.heappop(queue)
            _, place, right = heapq.heappop(queue)
            both = self.algebra.product(left, right, BOTH if type(formula) is And else EITHER)
            heapq.heappush(queue, (len(both.marks), place, both))
        return queue[0][2]
