"""The task automaton's states and edges, with symbolic guards."""

from collections.abc import Iterator
from typing import NamedTuple

from sattl.dfa.system import System
from sattl.logic.endings import strict_goal
from sattl.logic.positions import members
from sattl.machines.steps import Step
from sattl.machines.tasks.machine import TaskMachine


class Edge(NamedTuple):
    guard: int  # over the atoms and `more`
    step: Step
    target: int


class TaskGraph:
    """Splits the labels into the classes that a state's conditions can tell apart, and asks the kernel
    what it does with one label of each. State 0 is the start.
    """

    def __init__(self, machine: TaskMachine, system: System) -> None:
        self.system, self.machine = system, machine
        self.positions, self.states = machine.positions, [machine.start]
        self.edges: list[list[Edge]] = []
        numbers, budget, classes = {self.states[0]: 0}, system.diagrams.budget, 0
        for state in self.states:
            guards: dict[tuple[Step, int], int] = {}
            for labels in self._classes(machine.sets(state).safe):
                after, step = self._ask(state, labels)
                key = (step, numbers.setdefault(after, len(numbers)))
                guards[key] = system.diagrams.either(guards.get(key, 0), labels)
                if len(numbers) > len(self.states):
                    self.states.append(after)
                if (classes := classes + 1) > budget.states:
                    raise budget.exceeded()
            self.edges.append([Edge(guard, *key) for key, guard in guards.items()])

    def _classes(self, safe: int) -> Iterator[int]:
        system, tasks = self.system, self.positions.tasks
        by_followers: dict[int, list[int]] = {}
        for position in members(safe):
            by_followers.setdefault(self.positions.follow[position], []).append(
                system.condition(strict_goal(tasks[position]))
            )
        finish = system.diagrams.any_of(by_followers.pop(0, []))
        goals = [system.diagrams.any_of(group) for group in by_followers.values()]
        safeties = list({system.condition(tasks[position].safety): None for position in members(safe)})
        reached = system.diagrams.any_of(goals)
        yield from self._split(finish, [])
        yield from self._split(system.diagrams.ite(finish, 0, reached), goals)
        yield from self._split(system.diagrams.ite(finish, 0, system.diagrams.negate(reached)), safeties)

    def _split(self, labels: int, tests: list[int]) -> Iterator[int]:
        diagrams, pending = self.system.diagrams, [(labels, 0)]
        while pending:
            part, done = pending.pop()
            if part and done == len(tests):
                yield part
            elif part:
                pending += [
                    (diagrams.ite(tests[done], 0, part), done + 1),
                    (diagrams.both(tests[done], part), done + 1),
                ]

    def _ask(self, state: int, labels: int) -> tuple[int, Step]:
        atoms, true = self.system.atoms, []
        while labels > 1:
            variable, low, high = self.system.diagrams.split(labels)
            labels = low or high
            true += [] if low else [variable]
        return self.machine.step(state, [atoms[v] for v in true if v < len(atoms)], truncated=len(atoms) not in true)
