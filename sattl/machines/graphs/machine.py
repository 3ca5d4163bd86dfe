"""The base of the machines whose states can be listed."""

import hashlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from sattl.errors import SattlError
from sattl.machines.graphs.kernel import UNREACHABLE, GraphKernel
from sattl.machines.graphs.transitions import Ints, Transitions
from sattl.machines.machine import Machine
from sattl.machines.rules import Rules
from sattl.machines.steps import Step

_HASHED_STEP = "Step(reward={}, finished={}, completed={}, violation={}, failed={})"


class Payment(NamedTuple):
    """What taking an edge pays, and whether it ends the run."""

    reward: float
    finished: bool = False
    failed: bool = False
    violation: bool = False
    accepting: bool = False
    function: tuple[str, Callable[[Any], float]] | None = None  # by name; what it makes of an `info` is paid too


class GraphMachine(Machine):
    """A machine that is given by its edges and what each pays, so that a subclass needs no kernel of its own.

    States are numbered from 0. Two more follow them, in which finished runs and failed runs stay.

    Args:
        source: what it is compiled from.
        transitions: which edge each label takes in each state.
        start: the first state.
        payments: the distinct ones.
        paid: per edge and ending, an index into `payments`.
        distances: per state, how far it is from finishing.
        jumps: per state, the state that each guess leads to. By default it takes no guesses.
        for_ever: for LTL, the edge to take at a step that terminates the episode, if the run
            would be accepted were that step's label to repeat for ever. No jump may follow another.
    """

    def __init__(
        self,
        source: Any,
        rules: Rules,
        transitions: Transitions,
        start: int,
        payments: Sequence[Payment],
        paid: Ints,
        distances: Ints,
        jumps: Ints | None = None,
        for_ever: int | None = None,
    ) -> None:
        self.transitions = transitions
        atoms, tests, roots, targets = transitions
        self.can_finish = bool(distances[start] < UNREACHABLE)
        if rules.shaping and not self.can_finish:
            raise SattlError("shaping pays for coming nearer to finishing, and this task can never be finished")
        self.is_infinite = any(payment.accepting for payment in payments)
        self.num_states = len(roots) + 2
        finished = len(roots)
        failed = finished + 1
        jumps = np.zeros((0, 0), np.int32) if jumps is None else jumps

        # Each of the two added states has one edge, which pays nothing and leads back to it.
        roots = np.append(roots, [~len(targets), ~(len(targets) + 1)])
        paid = np.vstack([paid, [[len(payments)] * 3, [len(payments) + 1] * 3]])
        payments = [*payments, Payment(0, finished=True), Payment(0, failed=True)]

        # Each payment has two outcomes: the second is for a step that comes nearer to finishing.
        stops = np.array([finished if p.finished else failed if p.failed else -1 for p in payments])[paid]
        moves = np.stack([np.where(stops < 0, np.append(targets, [0, 0])[:, None], stops), 2 * paid], 2)
        hopeless = distances == UNREACHABLE
        distances = np.append(np.where(hopeless, distances[~hopeless].max(initial=0) + 1, distances), [0, 0])
        steps = [
            Step(p.reward, p.finished, p.finished or completes, p.violation, p.failed, p.accepting)
            for p in payments[:-2]
            for completes in ([p.accepting] * 2 if for_ever is not None else [False, not p.failed])
        ]
        steps += [Step(0, finished=True)] * 2 + [Step(0, failed=True)] * 2
        functions = {2 * i + nearer: p.function for i, p in enumerate(payments) if p.function for nearer in (0, 1)}
        self._arrays = [np.ascontiguousarray(array, np.int32) for array in (tests, roots, moves, distances, jumps)]
        kernel = GraphKernel(
            atoms, start, self._arrays, -1 if for_ever is None else for_ever, steps, rules.shaping, functions
        )
        super().__init__(source, rules, kernel)

    @property
    def fingerprint(self) -> bytes:
        """Trained agents know a task by bits that are made from this, so the text that is hashed must not change."""
        names = [name for name, _ in self.kernel.functions.values()]
        steps = ", ".join(_HASHED_STEP.format(float(step.reward), *step[1:]) for step in self.kernel.steps)
        arrays = [array.tolist() for array in self._arrays[: 5 if self.guesses else 4]]
        described = f"({self.atoms}, ({steps}), {names}, {arrays})"
        return hashlib.blake2b(described.encode()).digest()

    def describe(self, state: int) -> str:
        return f"state {self.name_of(state)}" if state < self.num_states - 2 else ""

    def name_of(self, state: int) -> int:
        """A state's number as its source has it."""
        return state
