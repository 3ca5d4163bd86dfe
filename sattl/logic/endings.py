"""The rule that the end of a trace excuses no violation.

In the paper, `safety U goal` asks nothing of the step at which its goal holds. `end` is a goal that comes by itself,
so there `G -crash`, which is `-crash U +end`, is satisfied by a trace that ends in a crash. The task automaton and
the `next-step` reading close that gap, and both take the rule from `strict_goal`.
"""

from sattl.errors import SattlError
from sattl.logic.ltlf import END, FALSE, TRUE, And, Atom, Ltlf, Not, Or
from sattl.logic.syntax import Formula, Task
from sattl.logic.tree import fold, postorder, substitute


def strict_goal(task: Task) -> Ltlf:
    """The condition that completes a task: its goal and, if that holds only because of `end`, its safety condition."""
    if not _can_be_excused(task):
        return task.goal
    if task.goal is END:
        return And(task.safety, END)
    goal_without_end = substitute(task.goal, {END: FALSE})
    return And(task.goal, Or(goal_without_end, task.safety))


def excused_tasks(formula: Formula) -> list[Task]:
    """The tasks that `strict_goal` changes: in the paper, the end completes them even at an unsafe step."""
    return [node for node in postorder(formula) if isinstance(node, Task) and _can_be_excused(node)]


def require_playable(formula: Formula) -> None:
    """Refuse a formula with a goal that needs the episode to go on, since finishing is what ends an episode."""
    for task in postorder(formula):
        if isinstance(task, Task) and False in _polarities_of_end(task.goal):
            raise SattlError(
                f"'{task}' has -end in its goal, but finishing would itself end the episode. Remove the -end."
            )


def _can_be_excused(task: Task) -> bool:
    if task.safety is TRUE or isinstance(task.goal, Atom):  # the usual cases, which need no walk of the goal
        return False
    return True in _polarities_of_end(task.goal)


def _polarities_of_end(condition: Ltlf) -> set[bool]:
    """Holds True if `end` occurs under an even number of negations, and False if it does under an odd number."""

    def combine(node: Ltlf, operands: list[set[bool]]) -> set[bool]:
        polarities = {True} if node is END else set().union(*operands)
        return {not polarity for polarity in polarities} if isinstance(node, Not) else polarities

    return fold(condition, combine)
