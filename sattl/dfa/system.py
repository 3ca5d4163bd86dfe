"""An alternating automaton, given by rules in decision diagrams, before the states of its DFA are listed."""

from collections.abc import Sequence

from sattl.dfa.algebra import minimise
from sattl.dfa.budget import Budget
from sattl.dfa.diagrams import Diagrams
from sattl.dfa.graph import Graph
from sattl.dfa.subset_construction import explore
from sattl.logic import ltlf
from sattl.logic.ltlf import Ltlf
from sattl.logic.tree import fold


class System:
    """Rules from which `determinise` makes a DFA.

    The variables are the atoms, then `more` (there is a next step), then obligations on that next step.

    An obligation's rule says what it asks of one step's atoms, and which obligations it leaves. A state
    is a diagram over `more` and the obligations, and accepts if it is true without `more`.
    """

    def __init__(self, atoms: Sequence[str], budget: Budget) -> None:
        self.atoms = atoms
        self.diagrams = Diagrams(budget)
        self.variables = {name: index for index, name in enumerate(atoms)}
        self.more = self.diagrams.variable(len(atoms))
        self.rules: list[int] = []  # by obligation

    def new_obligation(self) -> tuple[int, int]:
        """A new obligation: its place in `rules`, and the diagram "there is a next step, and it holds there"."""
        self.rules.append(0)
        obligation = self.diagrams.variable(len(self.atoms) + len(self.rules))
        return len(self.rules) - 1, self.diagrams.both(self.more, obligation)

    def condition(self, condition: Ltlf) -> int:
        """The diagram of a Boolean formula over the atoms and `end`."""
        return fold(condition, self.connect)

    def connect(self, node: Ltlf, operands: list[int]) -> int:
        """The diagram of a node that is not temporal, given its operands'."""
        kind = type(node)
        diagrams = self.diagrams
        if kind is ltlf.Atom:
            return diagrams.variable(self.variables[node.name])
        if kind is ltlf.Not:
            return diagrams.negate(operands[0])
        if kind is ltlf.And:
            return diagrams.all_of(operands)
        if kind is ltlf.Or:
            return diagrams.any_of(operands)
        if kind is ltlf.Constant:
            return diagrams.negate(self.more) if node is ltlf.END else int(node is ltlf.TRUE)
        return diagrams.ite(operands[0], operands[1], 1 if kind is ltlf.Implies else diagrams.negate(operands[1]))

    def determinise(self, start: int) -> Graph:
        """The minimal DFA from the state `start`."""
        return minimise(explore(self.diagrams, len(self.atoms), self.rules, start), self.diagrams.budget)
