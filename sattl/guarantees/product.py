"""The product of a finite model and a task's machine: a process in which the task is won or lost."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from sattl.errors import SattlError
from sattl.guarantees.environment import LabelledModel
from sattl.guarantees.graph import MdpGraph
from sattl.guarantees.mdp import require_within_limits
from sattl.guarantees.reachability import Floats, Subset
from sattl.machines.kernel import Ending
from sattl.machines.machine import Machine

WON = -2  # the last two states of a process, which have no choices
LOST = -1


@dataclass(frozen=True)
class Process:
    """A Markov decision process in which every state has as many choices, but for `WON` and `LOST`.

    To win is to finish the task with no violation. To lose is to violate it or to fail.
    """

    matrix: sparse.csr_array  # [choice, state], for a step at which time is not up
    start: Floats  # per state, its chance of being the first
    accepting: Subset  # the choices that may take an accepting step
    won_at_time_out: Floats  # per choice, the chance of winning if it is the last that there is time for
    lost_at_time_out: Floats

    @property
    def size(self) -> int:
        """How many states have choices."""
        return len(self.start) - 2

    @property
    def width(self) -> int:
        """How many choices each of those has."""
        return len(self.accepting) // self.size

    @property
    def graph(self) -> MdpGraph:
        """A new `MdpGraph` of it."""
        return MdpGraph(self.matrix, np.arange(self.size + 3).clip(max=self.size) * self.width)

    @cached_property
    def reachable(self) -> NDArray[np.intp]:
        """The states with choices that some policy can reach."""
        return np.flatnonzero(self.graph.components(np.ones(len(self.accepting), bool), self.start > 0)[:WON] >= 0)

    def only(self, state: int) -> Subset:
        """The set of one state."""
        states = np.zeros(len(self.start), bool)
        states[state] = True
        return states

    def under(self, states: NDArray, choices: NDArray, chances: Floats) -> "Process":
        """The Markov chain of the policy that takes these `choices` in these `states`, with these `chances`."""
        shape = (self.size, len(self.accepting))
        mixing = sparse.csr_array((chances, (states, states * self.width + choices)), shape)
        return Process(
            mixing @ self.matrix,
            self.start,
            mixing @ self.accepting > 0,
            mixing @ self.won_at_time_out,
            mixing @ self.lost_at_time_out,
        )


class TaskProduct:
    """A model's states, each paired with each state that a task's machine has before the task is won or lost.

    State `row * states + state` of the process pairs the model's `state` with the machine's of that `row`. Its choices
    are the actions of `TaskWrapper`: each of the model's with no guess, then each with guess 1, and so on.

    Attributes:
        rows: by the machine's state, its row. Row 0 is the start.
        process: the product itself.
    """

    def __init__(self, model: LabelledModel, machine: Machine) -> None:
        self.model = model
        self.machine = machine
        self.rows = {machine.start: 0}
        moves, accepts = self._explore()
        mdp = model.mdp
        steps = self._with_guesses()
        size = len(self.rows) * mdp.states

        def arrivals(row: int, ending: Ending) -> NDArray[np.int32]:
            """Per column of `steps`, the state of the process that it leads to."""
            after = moves[row][:, [ending, Ending.TERMINATED]][:, :, model.numbers]
            return np.where(after < 0, size + 2 + after, after * mdp.states + np.arange(mdp.states)).ravel()

        targets = np.empty((len(self.rows), steps.nnz), np.int32)
        accepting = np.empty((len(self.rows), steps.shape[0]), bool)
        won, lost = np.empty((2, *accepting.shape))
        for row in range(len(self.rows)):
            targets[row] = arrivals(row, Ending.GOES_ON)[steps.indices]
            accepting[row] = steps @ np.tile(accepts[row][:, model.numbers], 2).ravel() > 0
            timed_out = arrivals(row, Ending.TRUNCATED)
            won[row] = steps @ (timed_out == size + 2 + WON)
            lost[row] = steps @ (timed_out == size + 2 + LOST)
        bounds = np.append(np.int32(0), np.tile(np.diff(steps.indptr), len(self.rows)).cumsum(dtype=np.int32))
        matrix = sparse.csr_array((np.tile(steps.data, len(self.rows)), targets.ravel(), bounds), (won.size, size + 2))
        start = np.pad(mdp.start, (0, size + 2 - mdp.states))
        self.process = Process(matrix, start, accepting.ravel(), won.ravel(), lost.ravel())

    @property
    def never_ends(self) -> bool:
        """Whether the task can be satisfied only by going on for ever."""
        return bool(self.process.accepting.any() and not self.process.won_at_time_out.any())

    def require_horizon_fits(self, horizon: int | None) -> None:
        """Refuse a horizon for a task that `never_ends`."""
        if horizon is not None and self.never_ends:
            raise SattlError(f"'{self.machine.source}' is never finished, so no horizon holds a success. Leave it out.")

    def choices_of(self, count: int) -> NDArray[np.intp]:
        """The choice for each of a wrapper's `count` actions. A guess that this task lacks is none."""
        actions = np.arange(count)
        return np.where(actions < self.process.width, actions, actions % self.model.mdp.actions)

    def state_of(self, state: int, machine_state: int) -> int:
        """The state of the process that pairs these two."""
        return self.rows[machine_state] * self.model.mdp.states + state

    def _explore(self) -> tuple[NDArray[np.int32], Subset]:
        """Fill in `rows`. Gives where steps lead, as [row, guess, ending, label], and which accept in mid-episode.

        A step leads to a row, to `WON` or to `LOST`. It is not priced, since a reward machine may need an `info` then.
        """
        mdp = self.model.mdp
        kernel = self.machine.kernel
        guesses = range(1 + kernel.guesses)
        read = [label.intersection(self.machine.atoms) for label in self.model.labels]
        distinct = {label: number for number, label in enumerate(dict.fromkeys(read))}
        states = list(self.rows)
        moves = []
        accepts = []
        for state in states:
            transitions = len(states) * len(guesses) * mdp.matrix.nnz
            require_within_limits(len(states) * mdp.states, transitions, "the product of the model and the task")
            for guess, ending, label in product(guesses, Ending, distinct):
                after, outcome = kernel.follow(
                    state, label, ending == Ending.TERMINATED, ending == Ending.TRUNCATED, guess
                )
                step = kernel.steps[outcome]
                accepts.append(step.accepting)
                if step.violation or step.failed or step.finished:
                    moves.append(LOST if step.violation or step.failed else WON)
                    continue
                if ending == Ending.GOES_ON and after not in self.rows:
                    self.rows[after] = len(states)
                    states.append(after)
                moves.append(self.rows[after] if ending == Ending.GOES_ON else 0)
        shape = (len(states), len(guesses), len(Ending), len(distinct))
        columns = [distinct[label] for label in read]
        return np.array(moves, np.int32).reshape(shape)[..., columns], np.reshape(accepts, shape)[
            :, :, Ending.GOES_ON, columns
        ]

    def _with_guesses(self) -> sparse.csr_array:
        """The model's matrix, with a row for each choice of each state, and with columns of its own for each guess."""
        mdp = self.model.mdp
        if not self.machine.guesses:
            return mdp.matrix
        by_guess = sparse.block_diag([mdp.matrix] * (1 + self.machine.guesses), "csr")
        return by_guess[np.arange(by_guess.shape[0]).reshape(-1, mdp.states, mdp.actions).swapaxes(0, 1).ravel()]
