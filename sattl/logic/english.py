"""A formula in plain English."""

from sattl.logic.ltlf import END, FALSE, TRUE, And, Atom, Not, Or
from sattl.logic.syntax import Choice, Formula, Sequence, Task, quote
from sattl.logic.tree import Node, Pieces, bracketed, joined, render

_CONSTANTS: dict[Node, str] = {TRUE: "anything", FALSE: "the impossible", END: "the end"}


def to_english(formula: Formula) -> str:
    """One sentence that says what a formula asks under the default reading, as `sattl parse` shows it."""
    text = render(formula, _spell)
    return f"{text[0].upper()}{text[1:]}."


def _spell(node: Node) -> Pieces:
    match node:
        case Atom():
            return [quote(node.name)]
        case Not(children=(operand,)):
            return ["anything but ", *bracketed(operand, bool(operand.children))]
        case And() | Or():
            word = " and " if isinstance(node, And) else " or "
            return joined(word, node.children, lambda child: bool(child.children))
        case Task():
            return _spell_task(node)
        case Sequence():
            return joined(", then ", node.children, lambda child: not isinstance(child, Task))
        case Choice():
            return ["either ", *joined(", or ", node.children, lambda child: not isinstance(child, Task))]
    return [_CONSTANTS[node]]


def _spell_task(task: Task) -> Pieces:
    if task.safety is TRUE:
        return ["reach ", task.goal]
    until: Pieces = [" up to and including the last step"] if task.goal is END else [" until you reach ", task.goal]
    parts = task.safety.children if isinstance(task.safety, And) else [task.safety]
    if all(isinstance(part, Not) for part in parts):
        avoided = (part.children[0] for part in parts)
        return ["avoid ", *joined(" and ", avoided, lambda part: bool(part.children)), *until]
    return ["stay on ", task.safety, *until]
