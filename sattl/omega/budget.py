"""How much the making of one automaton over infinite traces may take."""

from sattl.dfa.budget import Budget
from sattl.errors import LimitError
from sattl.limits import EDGES_PER_STATE, MAX_STATES


class WorkBudget(Budget):
    """It also bounds the `edges` that are listed, and the work of all the many constructions that there may be."""

    def __init__(self, max_states: int = MAX_STATES) -> None:
        super().__init__(max_states)
        self.edges = EDGES_PER_STATE * max(self.states, 100)
        self._spent = 0

    def spend(self, work: int) -> None:
        """Count work, in units of about one edge. All of it may come to twice `edges`."""
        self._spent += work
        if self._spent > 2 * self.edges:
            raise self.exceeded()

    def exceeded(self) -> LimitError:
        return LimitError(
            f"the automaton needs more than {self.states:,} states, or about {self.edges:,} edges, on the way. "
            "Raise the limit with --max-states (max_states in Python). Checking a trace that has a cycle "
            "(sattl check --cycle, or satisfies) needs no automaton."
        )
