"""Translates SATTL to LTLf. docs/semantics.md proves that this preserves each reading.

It works from right to left, and hands each part its continuation: the translation of all that comes after it.
"""

from collections.abc import Callable

from sattl.errors import require_known
from sattl.logic.ltlf import END, TRUE, Always, And, Eventually, Ltlf, Next, Or, Until
from sattl.logic.parser import as_formula
from sattl.logic.semantics import DEFAULT_SEMANTICS, Semantics, goal_under
from sattl.logic.syntax import Choice, Formula, Task
from sattl.logic.tree import Node, Recursion, unwind

# What must hold at the step where a goal is reached, given the translation of the tasks after it.
HANDOVER: dict[str, Callable[[Ltlf], Ltlf]] = {
    "chop": lambda rest: Next(Eventually(rest)),
    "next-step": Next,
    "same-step": lambda rest: rest,
}


def to_ltlf(formula: Formula | str, semantics: Semantics = DEFAULT_SEMANTICS) -> Ltlf:
    """An LTLf tree with the same traces as `formula`. It shares subtrees, so its size is linear.

    Args:
        formula: SATTL.
        semantics: the reading of its `;` and `end`.
    """
    require_known("semantics", semantics, HANDOVER)

    def translate(part: Node, rest: Ltlf | None) -> Recursion[Ltlf | None]:
        if isinstance(part, Task):
            return translate_task(part, rest, semantics)
        if isinstance(part, Choice):
            options = []
            for option in part.children:
                options.append((yield translate(option, rest)))
            return Or(*options)
        for child in reversed(part.children):
            rest = yield translate(child, rest)
        return rest

    translation = unwind(translate(as_formula(formula), None))
    assert translation is not None
    return translation


def translate_task(task: Task, rest: Ltlf | None, semantics: Semantics) -> Ltlf:
    """The LTLf of one task and then `rest`, which is the translation of the tasks after it, or None if it is last."""
    goal = goal_under(task, semantics)
    if rest is not None:
        goal = And(goal, HANDOVER[semantics](rest))
    elif goal is And(task.safety, END):
        return Always(task.safety)  # the same as the until, and easier to read
    return Eventually(goal) if task.safety is TRUE else Until(task.safety, goal)
