"""A machine as a table over a world's labels."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sattl.errors import LimitError
from sattl.logic.labels import Label
from sattl.machines.kernel import Ending, Kernel


class Table(NamedTuple):
    """What each label does in each state. Row 0 is the start.

    All arrays but `jumps` are [row, ending, label]. The endings are: goes on, truncated, terminated.
    """

    states: list[int]  # the machine's state in each row
    successor: NDArray[np.int32]  # a row
    reward: NDArray[np.float64]
    finished: NDArray[np.bool_]
    completed: NDArray[np.bool_]
    violation: NDArray[np.bool_]
    failed: NDArray[np.bool_]
    accepting: NDArray[np.bool_]
    jumps: NDArray[np.int32]  # [row, guess - 1]: the row in which the label is then read
    is_infinite: bool  # as for `Machine`

    def is_finished(self, row: int) -> bool:
        """Whether a run in this row has finished already."""
        return bool(self.finished[row, 0, 0] and not self.completed[row, 0, 0])


def tabulate(kernel: Kernel, labels: list[Label], max_states: int, is_infinite: bool) -> Table:
    """Record what the kernel does, so that a table restates none of its rules. Rows are in breadth-first order."""
    states = [kernel.start_state]
    rows = {states[0]: 0}
    endings = [(ending == Ending.TERMINATED, ending == Ending.TRUNCATED) for ending in Ending]
    successors = []
    outcomes = []
    rewards = []
    jumps = []

    def row_of(state: int) -> int:
        if state not in rows:
            rows[state] = len(states)
            states.append(state)
        return rows[state]

    for state in states:
        if len(states) > max_states:
            raise LimitError(f"its machine has more than {max_states:,} states. Offer fewer choices at once.")
        for end, truncated in endings:
            for label in labels:
                after, outcome = kernel.follow(state, label, end, truncated)
                successors.append(row_of(after))
                outcomes.append(outcome)
                rewards.append(kernel.price(outcome, state, after, None).reward)
        jumps.append([row_of(kernel.after_guess(state, guess)) for guess in range(1, kernel.guesses + 1)])
    shape = (len(states), len(endings), len(labels))
    flags = np.array([step[1:] for step in kernel.steps]).T
    finished, completed, violation, failed, accepting = flags[:, np.array(outcomes, np.intp).reshape(shape)]
    return Table(
        states=states,
        successor=np.array(successors, np.int32).reshape(shape),
        reward=np.reshape(rewards, shape),
        finished=finished,
        completed=completed,
        violation=violation,
        failed=failed,
        accepting=accepting,
        jumps=np.array(jumps, np.int32),
        is_infinite=is_infinite,
    )
