"""Builds the DFA of a Boolean combination as the product of its parts' minimal ones.

Multiplying the smallest first, and minimising each product, is as in Lisa (Bansal, Li, Tabajara and Vardi 2020).
"""

import heapq
from collections.abc import Sequence
from contextlib import suppress

from sattl.dfa.algebra import minimise, product
from sattl.dfa.budget import Budget
from sattl.dfa.graph import BOTH, EITHER, ONLY_ONE, Graph
from sattl.dfa.subformulas import Horizon, Subformulas
from sattl.dfa.unfolding import unfold
from sattl.errors import LimitError
from sattl.logic.ltlf import (
    Always,
    And,
    AtEnd,
    Eventually,
    Iff,
    Implies,
    Ltlf,
    Next,
    Not,
    Or,
    WeakNext,
    all_of,
    any_of,
    operands,
)
from sattl.logic.tree import Recursion, unwind

_BOOLEAN = (Not, And, Or, Implies, Iff)
_NEXTS = (Next, WeakNext)
# By connective, the operator that distributes over it: G(a & b) = G a & G b, and F(a | b) = F a | F b.
_SPANS: dict[type[Ltlf], type[Ltlf]] = {And: Always, Or: Eventually}
# The connective at which each of those four can be cut.
_CONNECTIVES = {kind: connective for connective, span in _SPANS.items() for kind in (connective, span)}


class LargePieceError(LimitError):
    """A piece passed its budget. Unlike a product that does, it may fit when it is given a larger one."""


class Composition:
    """The attempts to compile one formula with one order of its atoms.

    It keeps the pieces that it has built and those that were too large, so that no attempt repeats another.

    Args:
        parts: the formula's subformulas.
        atoms: in the order in which to test them.
        budget: for each product.
    """

    def __init__(self, parts: Subformulas, atoms: Sequence[str], budget: Budget) -> None:
        self.atoms = atoms
        self.budget = budget
        self._horizons = parts.horizons()
        self._levels = {name: level for level, name in enumerate(atoms)}
        self._known: dict[tuple[Ltlf, bool], Graph] = {}  # by subformula, and whether it is taken as it is or negated
        self._too_large: set[tuple[Ltlf, int]] = set()  # with the budget's states

    def whole(self, formula: Ltlf, budget: Budget) -> Graph:
        """The minimal DFA, built in one piece. No part then makes states that the other parts rule out."""
        if (formula, budget.states) not in self._too_large:
            with suppress(LimitError):
                return minimise(unfold(formula, self._levels, budget), budget)
            self._too_large.add((formula, budget.states))
        raise LargePieceError

    def in_pieces(self, formula: Ltlf, each: Budget) -> Graph:
        """The minimal DFA, as a product of pieces that are `each` within a budget."""
        return unwind(self._build(formula, True, each))

    def _build(self, node: Ltlf, positive: bool, each: Budget) -> Recursion[Graph]:
        """The minimal DFA of a subformula or, unless `positive`, of its negation.

        Negations are pushed inwards, since a DFA's complement would accept the empty trace.
        """
        if (node, positive) in self._known:
            return self._known[node, positive]
        kind, children = self._split(node)
        if len(children) == 1:
            if kind is Not:
                return (yield self._build(children[0], not positive, each))
            graph = self.whole(children[0] if positive else Not(children[0]), each)
        else:
            if kind is Iff:
                table = ONLY_ONE
                signs = [not positive, True]
            else:
                table = BOTH if (kind is And) == positive else EITHER
                signs = [not positive, positive] if kind is Implies else [positive] * len(children)
            graphs = []
            for child, sign in zip(children, signs, strict=True):
                graphs.append((yield self._build(child, sign, each)))
                if _settles(graphs[-1], table):
                    break
            graph = combine(graphs, table, self.budget)
        self._known[node, positive] = graph
        return graph

    def _split(self, node: Ltlf) -> tuple[type[Ltlf], Sequence[Ltlf]]:
        """A connective and its operands. A piece that is best built whole is the only operand of `&` or `|`."""
        kind = type(node)
        horizon = self._horizon(node)
        if horizon == Horizon.NOW:
            return And, [node]
        if kind in (Not, Implies, Iff):
            return kind, node.children
        if kind in _CONNECTIVES:
            return _CONNECTIVES[kind], self._regroup(node, _CONNECTIVES[kind])
        if kind in _NEXTS and horizon == Horizon.UNBOUNDED:
            return self._split_later(node)
        if kind is AtEnd and type(inner := node.children[0]) in _BOOLEAN:
            return type(inner), list(map(AtEnd, inner.children))
        return And, [node]

    def _split_later(self, node: Ltlf) -> tuple[type[Ltlf], Sequence[Ltlf]]:
        """`_split` under a run of nexts: X(a & b) = X a & X b, and likewise for `|`."""
        nexts = []
        inner = node
        while type(inner) in _NEXTS:
            nexts.append(type(inner))
            inner = inner.children[0]
        if type(inner) not in _CONNECTIVES:
            return And, [node]
        kind, pieces = self._split(inner)
        for step in reversed(nexts):
            pieces = list(map(step, pieces))
        return kind, pieces

    def _regroup(self, node: Ltlf, connective: type[Ltlf]) -> list[Ltlf]:
        """The pieces of a conjunction or, with F for G, of a disjunction.

        Its conditions are one piece. All that G says of the next few steps is another, since those rules constrain
        each other. Whatever looks further is a piece of its own, also from under a G.
        """
        span = _SPANS[connective]
        conditions: list[Ltlf] = []
        rules: list[Ltlf] = []
        others: list[Ltlf] = []
        for part in operands(node, connective):
            if type(part) is span:
                for rule in operands(part.children[0], connective):
                    if self._horizon(rule) == Horizon.UNBOUNDED:
                        others.append(span(rule))
                    else:
                        rules.append(rule)
            else:
                (conditions if self._horizon(part) == Horizon.NOW else others).append(part)
        join = all_of if connective is And else any_of
        return [*([join(conditions)] if conditions else []), *([span(join(rules))] if rules else []), *others]

    def _horizon(self, node: Ltlf) -> int:
        return self._horizons.get(node, Horizon.UNBOUNDED)


def combine(graphs: Sequence[Graph], table: int, budget: Budget) -> Graph:
    """The minimal product of minimal DFAs by a truth table. It takes the two smallest, until one settles the rest."""
    queue = [(len(graph.nodes), place, graph) for place, graph in enumerate(graphs)]
    heapq.heapify(queue)
    latest = graphs[-1]
    while len(queue) > 1 and not _settles(latest, table):
        _, _, left = heapq.heappop(queue)
        _, place, right = heapq.heappop(queue)
        latest = minimise(product(left, right, table, budget), budget)
        heapq.heappush(queue, (len(latest.nodes), place, latest))
    return latest


def _settles(graph: Graph, table: int) -> bool:
    """Whether a minimal DFA has no trace, in a conjunction, or all but the empty one, in a disjunction."""
    if len(graph.nodes) or len(graph.roots) > 2:
        return False
    return len(graph.roots) == 1 if table == BOTH else table == EITHER and graph.roots.tolist() == [~1, ~1]
