"""Follows a task when each step's label is known only by its chances.

The belief is a distribution over the machine's states. Each step pushes it through their decision diagrams, so the
cost is that of the diagrams, and not of all the labels.
"""

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple, Unpack

import numpy as np

from sattl.dfa.budget import Budget
from sattl.dfa.system import System
from sattl.errors import SattlError, TraceError
from sattl.logic.labels import Label, as_label
from sattl.logic.tree import Recursion, unwind
from sattl.machines.catalogue import Specification, build_machine
from sattl.machines.graphs.machine import GraphMachine
from sattl.machines.machine import Machine
from sattl.machines.rewards import Rewards
from sattl.machines.rules import RuleKeywords, Rules
from sattl.machines.tasks.graph import TaskGraph
from sattl.machines.tasks.machine import TaskMachine

Chances = Mapping[str, float] | Mapping[Any, float] | Iterable[str]  # what `BeliefMonitor.step` takes
Case = tuple[float, Iterable[str]]  # the chance of some labels that a state treats alike, and one of them

_ROUNDING = 1e-5  # by which a distribution's sum may miss 1, as one in single precision does


class ExpectedStep(NamedTuple):
    """The mean of each field of a `Step`: the expected reward, and the chance of each flag."""

    reward: float = 0.0
    finished: float = 0.0
    completed: float = 0.0
    violation: float = 0.0
    failed: float = 0.0
    accepting: float = 0.0


class BeliefMonitor:
    """A `Monitor` for labels that are only probable, such as a detector's. The steps are taken to be independent.

    Args:
        formula, rewards, rules: as for `Monitor`.

    Attributes:
        machine: the compiled `Machine`.
        belief: by state of the machine, the chance that the run is in it and is not over.
        finished, failed: the chance that the run has finished, and that it has failed.
        clean: the chance that it has finished with no violation.
        violations, total_reward: the expected number of those, and the expected sum of the rewards.
    """

    def __init__(
        self, formula: Specification, *, rewards: Rewards | None = None, **rules: Unpack[RuleKeywords]
    ) -> None:
        self.machine = build_machine(formula, Rules.of(rewards, rules))
        self._diagrams = _diagrams_of(self.machine)
        self.reset()

    @property
    def states(self) -> Sequence[int]:
        """Every state that `belief` can hold, in a fixed order."""
        return self._diagrams.states

    def reset(self) -> None:
        """Begin again, from the start."""
        self.belief = {self.machine.start: 1.0}
        self._unviolated = dict(self.belief)  # the part of the belief that has had no violation
        self.finished = self.failed = self.clean = self.violations = self.total_reward = 0.0

    def step(
        self, chances: Chances, end: bool = False, truncated: bool = False, info: Any = None, guess: int = 0
    ) -> ExpectedStep:
        """Read the next step's chances, and return the mean of each field of its `Step`.

        Args:
            chances: one of these.
                - `{"a": 0.9, "b": 0.2}`: each atom's chance, independent of the others. One that is left out has none.
                - `{("a", "b"): 0.7, (): 0.3}`: a distribution over labels, which are tuples or frozen sets of names.
                - `{"a"}`: a label that is certain.
            end, truncated, info, guess: as for `Monitor.step`.
        """
        cases = self._cases(chances, end, truncated)
        belief: dict[int, float] = defaultdict(float)
        unviolated: dict[int, float] = defaultdict(float)
        clean = self.clean
        weights = [self.finished, self.failed]
        steps: list[tuple] = [ExpectedStep(finished=1), ExpectedStep(failed=1)]
        for state, held in self.belief.items():
            guessed = self.machine.kernel.after_guess(state, guess) if guess else state
            for chance, label in cases(guessed):
                after, step = self.machine.step(state, label, end, truncated, info, guess)
                weights.append(held * chance)
                steps.append(step)
                unharmed = 0.0 if step.violation else self._unviolated[state] * chance
                if step.finished:
                    clean += unharmed
                elif not step.failed and weights[-1]:
                    belief[after] += weights[-1]
                    unviolated[after] += unharmed
        mean = ExpectedStep(*np.dot(weights, steps).tolist())
        self.belief = dict(belief)
        self._unviolated = unviolated
        self.finished = mean.finished
        self.failed = mean.failed
        self.clean = clean
        self.violations += mean.violation
        self.total_reward += mean.reward
        return mean

    def _cases(self, chances: Chances, end: bool, truncated: bool) -> Callable[[int], Iterable[Case]]:
        """From a state to the labels that it tells apart."""
        read = read_chances(chances)
        if isinstance(read, list):
            return lambda _: read
        by_variable = [
            *(read.get(atom, 0.0) for atom in self.machine.atoms),
            float(not (end or truncated)),
        ]  # and `more`
        return lambda state: self._diagrams.cases(state, by_variable, end)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_diagrams"}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        vars(self).update(saved, _diagrams=_diagrams_of(saved["machine"]))


def read_chances(chances: Chances) -> dict[str, float] | list[tuple[float, Label]]:
    """What `BeliefMonitor.step` takes, checked: each atom's chance, or each label's beside it."""
    if not isinstance(chances, Mapping):
        return [(1.0, as_label(chances))]
    values = [_as_chance(key, value) for key, value in chances.items()]
    names = [key for key in chances if isinstance(key, str)]
    if len(names) == len(chances):
        return dict(zip(names, values, strict=True))
    if names:
        raise TraceError(
            f"give chances of atoms or of labels, not of both. As a label, {names[0]!r} is ({names[0]!r},)."
        )
    total = math.fsum(values)
    if abs(total - 1) > _ROUNDING:
        raise TraceError(f"the chances of the labels add up to {total:g}, and not to 1. The empty label is ().")
    return [(value / total, as_label(key)) for key, value in zip(chances, values, strict=True)]


def _as_chance(key: object, value: Any) -> float:
    if type(value) is float and 0 <= value <= 1:  # as most are
        return value
    number = value.item() if getattr(value, "ndim", None) == 0 else value  # NumPy's or PyTorch's
    if not isinstance(number, Real) or not 0 <= float(number) <= 1:
        raise TraceError(f"the chance of {key!r} must be a number from 0 to 1, not {value!r}")
    return float(number)


class _GraphDiagrams:
    """Those of a machine whose states are listed: for each, one diagram, whose leaves are its edges."""

    def __init__(self, machine: GraphMachine) -> None:
        self.states = range(machine.num_states - 2)
        self._machine = machine
        self._tests = machine.transitions.tests.tolist()
        self._roots = machine.transitions.roots.tolist()
        self._system = System(machine.atoms, Budget(machine.rules.max_states))
        self._guards: dict[int, dict[int, int]] = {}  # by a reference in the diagrams
        self._lassos: dict[int, list[int]] = {}  # by state

    def cases(self, state: int, chances: Sequence[float], end: bool) -> Iterable[Case]:
        if end and self._machine.is_infinite:
            return _cases_of(self._lasso_guards(state), self._system, chances)
        return _leaves(self._roots[state], 0, self._tests.__getitem__, chances, self._machine.atoms).values()

    def _lasso_guards(self, state: int) -> list[int]:
        """The sets of labels that take the same edges from a state on, by any guesses, if they repeat for ever.

        That is how a task over infinite traces judges the step that terminates an episode.
        """
        if state in self._lassos:
            return self._lassos[state]
        kernel = self._machine.kernel
        lassos = []
        pending = [(1, [state], 0)]  # some labels, the states that they reach, and how many of those are split
        while pending:
            labels, reached, done = pending.pop()
            if done == len(reached):
                lassos.append(labels)
                continue
            for edge, guard in unwind(self._edge_guards(self._roots[reached[done]])).items():
                if part := self._system.diagrams.both(labels, guard):
                    target = self._machine.transitions.targets.item(edge)
                    jumps = [kernel.after_guess(reached[done], guess) for guess in range(1, 1 + kernel.guesses)]
                    pending.append((part, list(dict.fromkeys([*reached, target, *jumps])), done + 1))
        return self._lassos.setdefault(state, lassos)

    def _edge_guards(self, reference: int) -> Recursion[dict[int, int]]:
        """By edge, the set of labels that lead to it from a reference."""
        if reference < 0:
            return {~reference: 1}
        if reference not in self._guards:
            atom, if_false, if_true = self._tests[reference]
            low = yield self._edge_guards(if_false)
            high = yield self._edge_guards(if_true)
            diagrams = self._system.diagrams
            test = diagrams.variable(atom)
            self._guards[reference] = {
                edge: diagrams.ite(test, high.get(edge, 0), low.get(edge, 0)) for edge in low | high
            }
        return self._guards[reference]


class _TaskDiagrams:
    """Those of a SATTL formula: for each state, a diagram for each edge's guard."""

    def __init__(self, machine: TaskMachine) -> None:
        self._system = System(machine.atoms, Budget(machine.rules.max_states))
        graph = TaskGraph(machine, self._system)
        self.states = [state for state in graph.states if machine.sets(state).safe]
        self._guards = {
            state: [edge.guard for edge in edges] for state, edges in zip(graph.states, graph.edges, strict=True)
        }

    def cases(self, state: int, chances: Sequence[float], end: bool) -> Iterable[Case]:
        return _cases_of(self._guards[state], self._system, chances)


def _cases_of(guards: Iterable[int], system: System, chances: Sequence[float]) -> Iterator[Case]:
    """For each of a system's Boolean diagrams that can hold, the chance of that and a label. Their leaf 1 is true."""
    for guard in guards:
        if case := _leaves(guard, 2, system.diagrams.split, chances, system.atoms).get(1):
            yield case


def _diagrams_of(machine: Machine) -> _GraphDiagrams | _TaskDiagrams:
    if isinstance(machine, GraphMachine):
        return _GraphDiagrams(machine)
    if isinstance(machine, TaskMachine):
        return _TaskDiagrams(machine)
    raise SattlError(f"{type(machine).__name__} has no decision diagrams, which a belief needs")


def _leaves(
    root: int, first_test: int, split: Callable[[int], Sequence[int]], chances: Sequence[float], atoms: Sequence[str]
) -> dict[int, tuple[float, tuple[str, ...]]]:
    """For each leaf of a decision diagram that can be reached, the chance of that, and a label that leads there.

    Args:
        root: a node. Those from `first_test` up are tests, and lead only to nodes with lower numbers.
        split: from a test to its variable, and the nodes for when that is false and true.
        chances: of each variable. The first variables are the `atoms`.
    """
    reached: dict[int, tuple[float, tuple[str, ...]]] = {root: (1.0, ())}
    waiting = [-root]
    while -waiting[0] >= first_test:
        node = -heapq.heappop(waiting)
        mass, label = reached.pop(node)
        variable, if_false, if_true = split(node)
        chance = chances[variable]
        for child, share, added in ((if_false, 1 - chance, ()), (if_true, chance, atoms[variable : variable + 1])):
            if child in reached:
                reached[child] = reached[child][0] + mass * share, reached[child][1]
            elif share:
                reached[child] = mass * share, (*label, *added)
                heapq.heappush(waiting, -child)
    return reached
