"""What `end` does to a SATTL task."""

from typing import Any

from sattl.errors import SattlError
from sattl.logic.ltlf import END, FALSE, TRUE, And, Ltlf, Not, Or
from sattl.logic.syntax import Formula, Task
from sattl.logic.tree import fold, postorder


def is_excused_by_end(task: Task) -> bool:
    """Whether the ending may complete a task at a step that breaks its safety condition, as in `G a`."""
    return task.safety is not TRUE and True in _signs_of_end(task.goal)


def excused_tasks(formula: Formula) -> list[Task]:
    return [node for node in postorder(formula) if isinstance(node, Task) and is_excused_by_end(node)]


def strict_goal(task: Task) -> Ltlf:
    """The task's goal, except that where it holds only because of `end`, the safety condition must hold too."""
    if not is_excused_by_end(task):
        return task.goal
    anyway: Any = fold(task.goal, lambda node, operands: FALSE if node is END else node.with_children(operands))
    return And(task.goal, Or(anyway, task.safety))


def require_playable(formula: Formula) -> None:
    """Refuse a goal that needs the episode to go on, since finishing is what ends an episode."""
    for task in postorder(formula):
        if isinstance(task, Task) and False in _signs_of_end(task.goal):
            raise SattlError(
                f"'{task}' has -end in its goal, but finishing would itself end the episode. Remove the -end."
            )


def _signs_of_end(condition: Ltlf) -> set[bool]:
    def combine(node: Ltlf, operands: list[set[bool]]) -> set[bool]:
        signs = {True} if node is END else set().union(*operands)
        return {not sign for sign in signs} if isinstance(node, Not) else signs

    return fold(condition, combine)
