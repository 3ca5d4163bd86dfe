"""The task automaton's states and edges, with symbolic guards."""

from collections.abc import Iterator
from typing import NamedTuple

from sattl.dfa.system import System
from sattl.logic.endings import strict_goal
from sattl.logic.positions import members
from sattl.machines.steps import Step
from sattl.machines.tasks.machine import TaskMachine


class Edge(NamedTuple):
    """A transition of the task automaton."""

    guard: int  # a decision diagram over the atoms and `more`
    step: Step
    target: int  # an index into the graph's `states`


class TaskGraph:
    """The reachable states of a task automaton, and their edges.

    It splits the labels into the classes that a state's conditions can tell apart, and asks the kernel what it does
    with one label of each. So the graph shows what the kernel does, and does not repeat its rules.

    Args:
        machine: the task automaton.
        system: holds the guards' diagrams, and the budget.

    Attributes:
        states: the machine's own, the start first.
        edges: for each of those, the edges that leave it.
    """

    def __init__(self, machine: TaskMachine, system: System) -> None:
        self.system = system
        self.machine = machine
        self.positions = machine.positions
        self.states = [machine.start]
        self.edges: list[list[Edge]] = []
        numbers = {machine.start: 0}
        classes = 0
        for state in self.states:
            guards: dict[tuple[Step, int], int] = {}
            for labels in self._classes(machine.sets(state).safe):
                after, step = self._step_on(state, labels)
                key = (step, numbers.setdefault(after, len(numbers)))
                guards[key] = system.diagrams.either(guards.get(key, 0), labels)
                if len(numbers) > len(self.states):
                    self.states.append(after)
                classes += 1
                if classes > system.diagrams.budget.states:
                    raise system.diagrams.budget.exceeded()
            self.edges.append([Edge(guard, *key) for key, guard in guards.items()])

    def _classes(self, safe: int) -> Iterator[int]:
        """The labels that finish; the others, by which goals they reach; and the rest, by which tasks stay safe."""
        diagrams = self.system.diagrams
        by_followers: dict[int, list[int]] = {}
        safeties: dict[int, None] = {}
        for position in members(safe):
            task = self.positions.tasks[position]
            by_followers.setdefault(self.positions.follow[position], []).append(
                self.system.condition(strict_goal(task))
            )
            safeties[self.system.condition(task.safety)] = None
        finish = diagrams.any_of(by_followers.pop(0, []))
        goals = [diagrams.any_of(group) for group in by_followers.values()]
        reached = diagrams.any_of(goals)
        yield from self._split(finish, [])
        yield from self._split(diagrams.ite(finish, 0, reached), goals)
        yield from self._split(diagrams.ite(finish, 0, diagrams.negate(reached)), list(safeties))

    def _split(self, labels: int, tests: list[int]) -> Iterator[int]:
        """The non-empty parts of a set of labels on each of which every test has one value."""
        diagrams = self.system.diagrams
        pending = [(labels, 0)]
        while pending:
            part, done = pending.pop()
            if part and done == len(tests):
                yield part
            elif part:
                pending += [
                    (diagrams.ite(tests[done], 0, part), done + 1),
                    (diagrams.both(tests[done], part), done + 1),
                ]

    def _step_on(self, state: int, labels: int) -> tuple[int, Step]:
        """What the machine does on one label of a set. The step is the episode's last unless `more` must be true."""
        atoms = self.system.atoms
        true_variables = []
        while labels > 1:
            variable, low, high = self.system.diagrams.split(labels)
            if not low:
                true_variables.append(variable)
            labels = low or high
        label = [atoms[variable] for variable in true_variables if variable < len(atoms)]
        return self.machine.step(state, label, truncated=len(atoms) not in true_variables)
