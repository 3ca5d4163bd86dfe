"""A machine as a table over a world's labels."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sattl.display.drawing import Arrow, Drawing, State
from sattl.errors import LimitError
from sattl.logic.conditions import separating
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

    def drawing(self, labels: Sequence[Label], current: int | None = None) -> Drawing:
        """Its steps within an episode, each with its reward, given its `labels`. `current` is a state to mark."""
        rows = [0]
        drawing = Drawing([], [])
        for number, row in enumerate(rows):
            is_dead = bool(self.failed[row, 0].all() and (self.successor[row, 0] == row).all())
            is_finished = self.is_finished(row)
            mark: Any = "current" if self.states[row] == current else ""
            drawing.states.append(State(number, "doublecircle" if is_finished else "circle", is_dead, mark))
            outcomes = list(zip(self.successor[row, 0].tolist(), self.reward[row, 0].tolist(), strict=True))
            jumps = [target for target in self.jumps[row].tolist() if target != row]
            rows += dict.fromkeys(one for one in [*(target for target, _ in outcomes), *jumps] if one not in rows)
            for outcome in () if is_dead or is_finished else dict.fromkeys(outcomes):
                inside = [label for label, own in zip(labels, outcomes, strict=True) if own == outcome]
                guard = separating(inside, [label for label in labels if label not in inside])
                drawing.arrows.append(Arrow(number, rows.index(outcome[0]), f"{guard} / {outcome[1]:+g}"))
            drawing.arrows.extend(Arrow(number, rows.index(target), "jump", is_jump=True) for target in jumps)
        return drawing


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
