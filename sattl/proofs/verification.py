"""Proves, for one formula, that the translation and the task automaton agree with the semantics.

It builds a DFA for each of the three, only the first of them by way of LTLf, and compares their languages.
"""

from collections.abc import Sequence
from typing import NamedTuple

from sattl.dfa.budget import Budget
from sattl.dfa.compiler import suggesting_chop
from sattl.dfa.graph import Graph
from sattl.dfa.system import System
from sattl.errors import require_known
from sattl.limits import MAX_STATES
from sattl.logic.labels import Label
from sattl.logic.ltlf import TRUE
from sattl.logic.parser import as_formula
from sattl.logic.positions import Positions, members
from sattl.logic.semantics import DEFAULT_SEMANTICS, READINGS, Semantics, goal_under
from sattl.logic.syntax import Formula
from sattl.machines.rules import Rules
from sattl.machines.tasks.graph import TaskGraph
from sattl.machines.tasks.machine import TaskMachine
from sattl.proofs.languages import Languages


class Verification(NamedTuple):
    """Each field is a shortest counterexample, or None where the claim is proved."""

    translation: list[Label] | None  # the semantics and the translation give it different verdicts
    task_automaton: list[Label] | None  # it finishes without a violation, yet does not satisfy the formula

    @property
    def holds(self) -> bool:
        """Whether both claims are proved."""
        return self.translation is None and self.task_automaton is None


def verify(
    formula: Formula | str,
    semantics: Semantics = DEFAULT_SEMANTICS,
    *,
    translation: Semantics | None = None,
    max_states: int = MAX_STATES,
) -> Verification:
    """Prove, for traces of every length, that the translation and the task automaton agree with the semantics.

    Args:
        formula: SATTL.
        semantics: the reading of SATTL's `;` and `end`.
        translation: the reading to translate by, if not `semantics`.
        max_states: raise a `LimitError` rather than build a larger automaton.
    """
    require_known("semantics", semantics, READINGS)
    formula = as_formula(formula)
    languages = Languages(formula, semantics=translation or semantics, exclusive=False, max_states=max_states)
    with suggesting_chop(semantics, formula):
        satisfying = satisfying_traces(formula, semantics, languages.atoms, languages.budget)
        mistranslated = languages.compare(satisfying, languages.of(formula)).shortest
        if run_reading(semantics) != semantics:
            satisfying = satisfying_traces(formula, run_reading(semantics), languages.atoms, languages.budget)
        clean = clean_runs(formula, languages.atoms, languages.budget)
        return Verification(mistranslated, languages.only_in(clean, satisfying))


def run_reading(semantics: Semantics) -> Semantics:
    """The reading under which clean runs are proved right. They need not satisfy `same-step`."""
    return "next-step" if semantics == "same-step" else semantics


def satisfying_traces(formula: Formula, semantics: Semantics, atoms: Sequence[str], budget: Budget) -> Graph:
    """The minimal DFA of a formula, straight from the semantics and with no LTLf.

    It determinises the automaton that guesses which task each step belongs to. That one's states are "inside a task"
    and, under chop, "between a goal and the cut after it".
    """
    positions = Positions(formula)
    system = System(atoms, budget)
    diagrams = system.diagrams
    inside_next: dict[int, int] = {}  # by position: the next step is in that task
    inside_now: dict[int, int] = {}  # by position: this step is in that task
    after_goal = {0: system.condition(TRUE)}  # by set of followers: what must hold at the step of the goal before them

    def hand_over(followers: list[int]) -> int:
        if semantics == "same-step":
            return diagrams.any_of([inside_now[position] for position in followers])
        cut_here = diagrams.any_of([inside_next[position] for position in followers])
        if semantics == "next-step":
            return cut_here
        rule, cut_later = system.new_obligation()
        system.rules[rule] = diagrams.either(cut_here, cut_later)
        return system.rules[rule]

    for position, task in reversed(list(enumerate(positions.tasks))):
        follow = positions.follow[position]
        if follow not in after_goal:
            after_goal[follow] = hand_over(list(members(follow)))
        rule, inside_next[position] = system.new_obligation()
        reached = diagrams.both(system.condition(goal_under(task, semantics)), after_goal[follow])
        waiting = diagrams.both(system.condition(task.safety), inside_next[position])
        system.rules[rule] = inside_now[position] = diagrams.either(reached, waiting)
    return system.determinise(diagrams.any_of([inside_next[position] for position in members(positions.first)]))


def clean_runs(formula: Formula, atoms: Sequence[str], budget: Budget) -> Graph:
    """The minimal DFA of the traces on which the task automaton finishes without a violation."""
    system = System(atoms, budget)
    graph = TaskGraph(TaskMachine(formula, Rules()), system)
    rules, next_step_in = zip(*(system.new_obligation() for _ in graph.states), strict=True)
    for rule, edges in zip(rules, graph.edges, strict=True):
        system.rules[rule] = system.diagrams.any_of(
            guard if step.finished else system.diagrams.both(guard, next_step_in[target])
            for guard, step, target in edges
            if not step.violation
        )
    return system.determinise(next_step_in[0])
