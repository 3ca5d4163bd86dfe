"""SATTL text to a tree."""

import json
from functools import cache
from typing import Any, NamedTuple

from lark import Token, Transformer

from sattl.errors import ParseError, SattlError
from sattl.logic.grammar import Grammar
from sattl.logic.ltlf import END, FALSE, TRUE, And, Atom, Ltlf, Not, Or
from sattl.logic.reading import Misplaced, read
from sattl.logic.syntax import RESERVED, Choice, Formula, Sequence, Task, quote, to_text
from sattl.logic.tree import Node

_USE_CHOICE = "To choose between tasks, write '||' or '∪'."
_USE_SEQUENCE = "To do one task after another, join them with ';'."
_FOR_LTLF = "If this is LTLf, pass --ltlf spot or --ltlf ltlf2dfa."


def parse(text: str) -> Formula:
    """Read SATTL text, such as `-lava U +key ; F door`."""
    part = read(_parser(), text, _hint)
    try:
        return _task(part)
    except Misplaced as error:
        raise ParseError(error.cause, text, error.offset) from None


def as_formula(formula: Formula | str) -> Formula:
    if isinstance(formula, Ltlf):
        raise SattlError("this needs a SATTL formula: LTLf has no boundaries between tasks")
    return formula if isinstance(formula, Formula) else parse(formula)


class _Part(NamedTuple):
    node: Node
    start: Token


class _Builder(Transformer):
    """One method per rule of sattl.lark. Operands and operator tokens alternate in `items`."""

    def choice(self, items: list[Any]) -> _Part:
        hint = " To choose between conditions, write a single '|'."
        return _Part(Choice(*(_task(part, hint) for part in items[::2])), items[0].start)

    def sequence(self, items: list[Any]) -> _Part:
        return _Part(Sequence(*map(_task, items[::2])), items[0].start)

    def until(self, items: list[Any]) -> _Part:
        nodes = [part.node for part in items[::2]]
        if all(isinstance(node, Formula) for node in nodes):
            raise Misplaced(f"'U' is until, which joins two conditions. {_USE_CHOICE}", items[1])
        if len(nodes) > 2:
            fix = _USE_CHOICE if isinstance(nodes[1], Or) or len(nodes) == 4 else _USE_SEQUENCE
            raise Misplaced(f"a task has one 'U', and cannot be nested. {fix}", items[3])
        return _Part(Task(*_conditions(items, _USE_SEQUENCE)), items[0].start)

    def eventually(self, items: list[Any]) -> _Part:
        return _Part(Task(TRUE, _condition(items[1], items[0], _FOR_LTLF)), items[0])

    def always(self, items: list[Any]) -> _Part:
        return _Part(Task(_condition(items[1], items[0], _FOR_LTLF), END), items[0])

    def disjunction(self, items: list[Any]) -> _Part:
        return _Part(Or(*_conditions(items, _USE_CHOICE)), items[0].start)

    def conjunction(self, items: list[Any]) -> _Part:
        return _Part(And(*_conditions(items, _USE_SEQUENCE)), items[0].start)

    def positive(self, items: list[Any]) -> _Part:
        return _Part(_condition(items[1], items[0], "Remove the sign."), items[0])

    def negative(self, items: list[Any]) -> _Part:
        return _Part(Not(_condition(items[1], items[0], _FOR_LTLF)), items[0])

    def group(self, items: list[Any]) -> _Part:
        return _Part(items[1].node, items[0])

    def constant(self, items: list[Token]) -> _Part:
        return _Part({"true": TRUE, "false": FALSE, "end": END}[items[0].lower()], items[0])

    def name(self, items: list[Token]) -> _Part:
        (token,) = items
        if not token.isidentifier():
            raise Misplaced(f"{token.value!r} is no identifier. As an atom, write {quote(token.value)}.", token)
        return _Part(Atom(token.value), token)

    def string(self, items: list[Token]) -> _Part:
        (token,) = items
        try:
            name = json.loads(token)
            name.encode()
        except ValueError:
            raise Misplaced("a quoted atom takes JSON's escapes. Write a backslash as \\\\.", token) from None
        if not name:
            raise Misplaced("an atom's name cannot be empty.", token)
        return _Part(Atom(name), token)


def _task(part: _Part, hint: str = "") -> Formula:
    if isinstance(part.node, Formula):
        return part.node
    text = to_text(part.node)
    text = text if len(text) <= 40 else "..."
    raise Misplaced(f"a condition stands where a task belongs. To reach it, write 'F {text}'.{hint}", part.start)


def _condition(part: _Part, operator: Token, fix: str) -> Node:
    if isinstance(part.node, Formula):
        raise Misplaced(f"{operator.value!r} takes conditions; a task cannot be nested in it. {fix}", operator)
    return part.node


def _conditions(items: list[Any], fix: str) -> list[Node]:
    return [_condition(items[i], items[max(i - 1, 1)], fix) for i in range(0, len(items), 2)]


def _hint(previous: Token | None, found: str, operand_due: bool) -> str:
    if found in ("F", "G", "<>", "[]", "◇", "□") and previous is not None:
        return _USE_CHOICE if previous in ("|", "∨", "or") else _USE_SEQUENCE
    if found in ("->", "=", "<", "[") or previous in ("X", "WX"):
        return _FOR_LTLF
    if operand_due:
        fix = f'As an atom, write "{found}".' if found in RESERVED else ""
        return f"An atom or a bracket belongs here. {fix}"
    if previous is None:
        return "Put an atom that has such characters in double quotes."
    if found.lower() in ("u", "and"):
        return "Write 'U' for until, and '&' for and."
    return "An operator is missing: 'U', ';', '||', '|' or '&'. An atom with spaces or dashes needs double quotes."


@cache
def _parser() -> Grammar:
    return Grammar("sattl.lark", _Builder())
