"""How large an automaton may grow before it is refused."""

from sattl.errors import LimitError, require_whole
from sattl.limits import MAX_STATES, NODES_PER_STATE


class Budget:
    """The most `states` that one construction may make, and the most `nodes` of decision diagrams."""

    def __init__(self, max_states: int = MAX_STATES) -> None:
        self.states = min(require_whole("max_states", max_states, 1), 2**29)
        self.nodes = NODES_PER_STATE * max(self.states, 100)

    def exceeded(self) -> LimitError:
        """The error to raise once either is passed."""
        return LimitError(
            f"the automaton needs more than {self.states:,} states or {self.nodes:,} diagram nodes. "
            "Raise the limit with --max-states (max_states in Python). Checking a trace (sattl check, or satisfies) "
            "needs no DFA, and nor does a monitor or a wrapper that is given SATTL."
        )
