"""Automata built straight from SATTL, with no LTLf: for its semantics, and for the task automaton's runs."""

from collections.abc import Sequence

from sattl.dfa.budget import Budget
from sattl.dfa.graph import Graph
from sattl.dfa.system import System
from sattl.logic.positions import Positions, members
from sattl.logic.semantics import Semantics, goal_under
from sattl.logic.syntax import Formula
from sattl.machines.rules import Rules
from sattl.machines.tasks.graph import TaskGraph
from sattl.machines.tasks.machine import TaskMachine


def satisfying_traces(formula: Formula, semantics: Semantics, atoms: Sequence[str], budget: Budget) -> Graph:
    """Determinises the automaton that guesses which task each step belongs to.

    Its states are "inside a task" and, under chop, "between a goal and the cut after it".
    """
    positions, system = Positions(formula), System(atoms, budget)
    diagrams = system.diagrams
    inside: dict[int, int] = {}  # by position: the next step is in that task
    reading: dict[int, int] = {}  # by position: this step is in that task
    after_goal = {0: 1}  # by set of followers

    def hand_over(followers: list[int]) -> int:
        if semantics == "same-step":
            return diagrams.any_of([reading[position] for position in followers])
        cut_here = diagrams.any_of([inside[position] for position in followers])
        if semantics == "next-step":
            return cut_here
        rule, cut_later = system.oblige()
        system.rules[rule] = diagrams.either(cut_here, cut_later)
        return system.rules[rule]

    for position, task in reversed(list(enumerate(positions.tasks))):
        follow = positions.follow[position]
        if follow not in after_goal:
            after_goal[follow] = hand_over(list(members(follow)))
        rule, inside[position] = system.oblige()
        reached = diagrams.both(system.condition(goal_under(task, semantics)), after_goal[follow])
        waiting = diagrams.both(system.condition(task.safety), inside[position])
        system.rules[rule] = reading[position] = diagrams.either(reached, waiting)
    return system.determinise(diagrams.any_of([inside[position] for position in members(positions.first)]))


def clean_runs(formula: Formula, atoms: Sequence[str], budget: Budget) -> Graph:
    """The traces on which the task automaton finishes without a violation."""
    system = System(atoms, budget)
    graph = TaskGraph(TaskMachine(formula, Rules()), system)
    states = [system.oblige() for _ in graph.states]
    for (rule, _), edges in zip(states, graph.edges, strict=True):
        system.rules[rule] = system.diagrams.any_of(
            [
                guard if step.finished else system.diagrams.both(guard, states[target][1])
                for guard, step, target in edges
                if not step.violation
            ]
        )
    return system.determinise(states[0][1])
