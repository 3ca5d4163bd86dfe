"""Builds the DFA of a Boolean combination as the product of its parts' minimal ones."""

import heapq
from collections.abc import Sequence
from contextlib import suppress

from sattl.dfa.algebra import minimise, product
from sattl.dfa.budget import Budget
from sattl.dfa.graph import BOTH, EITHER, ONLY_ONE, Graph
from sattl.dfa.parts import Parts, Sight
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

_BOOLEAN, _NEXTS = (Not, And, Or, Implies, Iff), (Next, WeakNext)
_SPANS: dict[type[Ltlf], type[Ltlf]] = {And: Always, Or: Eventually}  # G(a & b) = G a & G b, and likewise F over |
_CONNECTIVES = {kind: connective for connective, span in _SPANS.items() for kind in (connective, span)}


class LargePieceError(LimitError):
    """It was a piece that passed its budget, and not a product."""


class Composition:
    """Keeps the parts that it has built and those that were too large, so that no attempt repeats another.

    Args:
        parts: of the formula.
        atoms: in the order in which to test them.
        budget: for each product.
    """

    def __init__(self, parts: Parts, atoms: Sequence[str], budget: Budget) -> None:
        self.atoms, self.budget, self._sights = atoms, budget, parts.sights()
        self._levels = {name: level for level, name in enumerate(atoms)}
        self._known: dict[tuple[Ltlf, bool], Graph] = {}
        self._too_large: set[tuple[Ltlf, int]] = set()  # with the budget's states

    def whole(self, formula: Ltlf, budget: Budget) -> Graph:
        """In one piece, which has only the states that the other parts allow."""
        if (formula, budget.states) not in self._too_large:
            with suppress(LimitError):
                return minimise(unfold(formula, self._levels, budget), budget)
            self._too_large.add((formula, budget.states))
        raise LargePieceError

    def in_pieces(self, formula: Ltlf, each: Budget) -> Graph:
        return unwind(self._build(formula, True, each))

    def _build(self, node: Ltlf, positive: bool, each: Budget) -> Recursion[Graph]:
        """Negations are pushed inwards, so that no part accepts the empty trace."""
        if (node, positive) in self._known:
            return self._known[node, positive]
        kind, children = self._split(node)
        if len(children) == 1:
            if kind is Not:
                return (yield self._build(children[0], not positive, each))
            graph = self.whole(children[0] if positive else Not(children[0]), each)
        else:
            table = ONLY_ONE if kind is Iff else BOTH if (kind is And) == positive else EITHER
            signs = {Iff: [not positive, True], Implies: [not positive, positive]}.get(kind, [positive] * len(children))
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
        kind, sight = type(node), self._sight(node)
        if sight == Sight.NOW:
            return And, [node]
        if kind in (Not, Implies, Iff):
            return kind, node.children
        if kind in _CONNECTIVES:
            return _CONNECTIVES[kind], self._regroup(node, _CONNECTIVES[kind])
        if kind in _NEXTS and sight == Sight.UNBOUNDED:
            return self._split_later(node)
        if kind is AtEnd and type(inner := node.children[0]) in _BOOLEAN:
            return type(inner), list(map(AtEnd, inner.children))
        return And, [node]

    def _split_later(self, node: Ltlf) -> tuple[type[Ltlf], Sequence[Ltlf]]:
        """X(a & b) = X a & X b, and likewise for `|`."""
        nexts, inner = [], node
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
        """For a conjunction: its conditions as one piece, and as another all that G says of the next few steps.

        Those rules constrain each other. Whatever looks further is a piece of its own, also from under a G.
        """
        span, conditions, rules, others = _SPANS[connective], list[Ltlf](), list[Ltlf](), list[Ltlf]()
        for part in operands(node, connective):
            if type(part) is span:
                for rule in operands(part.children[0], connective):
                    if self._sight(rule) == Sight.UNBOUNDED:
                        others.append(span(rule))
                    else:
                        rules.append(rule)
            else:
                (conditions if self._sight(part) == Sight.NOW else others).append(part)
        join = all_of if connective is And else any_of
        return [*([join(conditions)] if conditions else []), *([span(join(rules))] if rules else []), *others]

    def _sight(self, node: Ltlf) -> int:
        return self._sights.get(node, Sight.UNBOUNDED)


def combine(graphs: Sequence[Graph], table: int, budget: Budget) -> Graph:
    """The minimal product, by `table`. The two smallest go first, and one that settles the verdict ends it."""
    queue, latest = [(len(graph.nodes), place, graph) for place, graph in enumerate(graphs)], graphs[-1]
    heapq.heapify(queue)
    while len(queue) > 1 and not _settles(latest, table):
        (_, _, left), (_, place, right) = heapq.heappop(queue), heapq.heappop(queue)
        latest = minimise(product(left, right, table, budget), budget)
        heapq.heappush(queue, (len(latest.nodes), place, latest))
    return latest


def _settles(graph: Graph, table: int) -> bool:
    """Whether a minimal DFA has no trace, in a conjunction, or all but the empty one, in a disjunction."""
    if len(graph.nodes) or len(graph.roots) > 2:
        return False
    return len(graph.roots) == 1 if table == BOTH else table == EITHER and graph.roots.tolist() == [~1, ~1]
