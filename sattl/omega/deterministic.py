"""Deterministic automata over infinite traces, whose acceptance is any Boolean condition (Emerson and Lei 1987)."""

from typing import NamedTuple

from sattl.dfa.algebra import traced_product
from sattl.dfa.diagrams import Diagrams
from sattl.dfa.graph import BOTH, Graph
from sattl.omega.budget import WorkBudget
from sattl.omega.edges import merged


class Deterministic(NamedTuple):
    """An automaton that accepts a trace by which marks its run meets again and again.

    Attributes:
        graph: its states are the automaton's edges, so those with one root lead to one state of the automaton, and
            the first leads to the start. One is `accepting` if a run that takes only that edge for ever is accepted,
            which only products need to know.
        marks: per state of the graph, a set of marks, as bits.
        condition: a diagram whose variable i says that mark i recurs.
    """

    graph: Graph
    marks: list[int]
    condition: int


class Algebra:
    """Makes and combines deterministic automata, in all of which a mark means the same.

    Attributes:
        conditions: holds their conditions.
    """

    def __init__(self, budget: WorkBudget) -> None:
        self.conditions = Diagrams(budget)
        self._budget = budget
        self._marks = 0

    def buchi(self, graph: Graph) -> Deterministic:
        """The automaton that accepts if the graph's accepting states recur."""
        mark, recurs = self._new_mark()
        return Deterministic(graph, [mark if accepts else 0 for accepts in graph.accepting.tolist()], recurs)

    def complement(self, automaton: Deterministic) -> Deterministic:
        """The automaton of the other traces."""
        graph, marks, condition = automaton
        return Deterministic(graph._replace(accepting=~graph.accepting), marks, self.conditions.negate(condition))

    def product(self, left: Deterministic, right: Deterministic, table: int) -> Deterministic:
        """The intersection or the union, by the table `BOTH` or `EITHER`, without two states that act alike.

        Where a sink of either settles the verdict, the product has one sink, with a mark of its own.
        """
        graph, members = traced_product(left.graph, right.graph, table, self._budget)
        self._budget.spend(len(members) + len(graph.nodes) // 16)
        settled, is_settled = self._new_mark()
        marks = [settled if one < 0 else left.marks[one] | right.marks[other] for one, other in members.tolist()]
        if table == BOTH:
            condition = self.conditions.all_of([left.condition, right.condition, self.conditions.negate(is_settled)])
        else:
            condition = self.conditions.any_of([left.condition, right.condition, is_settled])
        graph, classes = merged(graph, marks, self._budget)
        return Deterministic(graph, list(dict(zip(classes, marks, strict=True)).values()), condition)

    def _new_mark(self) -> tuple[int, int]:
        """Its bit, and the condition that it recurs."""
        self._marks += 1
        return 1 << self._marks - 1, self.conditions.variable(self._marks - 1)
