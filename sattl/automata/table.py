"""The task automaton as a table, for worlds in which at most one atom holds at a time."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sattl.automata.probe import Probe
from sattl.errors import LimitError
from sattl.logic.syntax import Formula, Task


class Table(NamedTuple):
    """State 0 is the start. Letter 0 is the empty label, and letter i + 1 is the formula's atom i."""

    successor: NDArray[np.int32]  # [state, end, letter]
    outcome: NDArray[np.uint8]  # [state, end, letter]
    shown: list[Task | None]  # [state]


def tabulate(formula: Formula, max_states: int) -> Table:
    """Record what the kernel does with every letter in every state that it can reach."""
    probe = Probe(formula)
    letters = [(), *((atom,) for atom in formula.atoms)]
    states = [probe.start]
    numbers = {states[0]: 0}
    successors, outcomes, shown = [], [], []
    for state in states:
        if len(states) > max_states:
            raise LimitError(f"its task automaton has more than {max_states:,} states. Offer fewer choices at once.")
        shown.append(probe.positions.shown(state[1]))
        for end in (False, True):
            for letter in letters:
                outcome, after = probe.step(state, letter, end)
                outcomes.append(outcome)
                successors.append(numbers.setdefault(after, len(states)))
                if len(numbers) > len(states):
                    states.append(after)
    shape = (len(states), 2, len(letters))
    return Table(np.array(successors, np.int32).reshape(shape), np.array(outcomes, np.uint8).reshape(shape), shown)
