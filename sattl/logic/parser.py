"""SATTL text to a tree."""

import json
from functools import cache
from typing import Any, NamedTuple

from lark import Lark, Token, Transformer

from sattl.errors import ParseError, SattlError
from sattl.logic.hints import NO_CONJUNCTION, USE_CHOICE, USE_LTLF, USE_SEQUENCE, for_sattl
from sattl.logic.ltlf import END, FALSE, TRUE, And, Atom, Ltlf, Not, Or
from sattl.logic.reading import Misplaced, load_grammar, read
from sattl.logic.syntax import Choice, Formula, Sequence, Task, quote, to_text
from sattl.logic.tree import Node


def parse(text: str) -> Formula:
    """Read SATTL text, such as `-lava U +key ; F door`."""
    part = read(_parser(), text, for_sattl)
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
            raise Misplaced(f"'U' is until, which joins two conditions. {USE_CHOICE}", items[1])
        if len(nodes) > 2:
            fix = USE_CHOICE if isinstance(nodes[1], Or) or len(nodes) == 4 else USE_SEQUENCE
            fix = NO_CONJUNCTION if isinstance(nodes[1], And) else fix
            raise Misplaced(f"a task has one 'U', and cannot be nested. {fix}", items[3])
        return _Part(Task(*_conditions(items, USE_SEQUENCE)), items[0].start)

    def eventually(self, items: list[Any]) -> _Part:
        return _Part(Task(TRUE, _condition(items[1], items[0], USE_LTLF)), items[0])

    def always(self, items: list[Any]) -> _Part:
        return _Part(Task(_condition(items[1], items[0], USE_LTLF), END), items[0])

    def disjunction(self, items: list[Any]) -> _Part:
        return _Part(Or(*_conditions(items, USE_CHOICE)), items[0].start)

    def conjunction(self, items: list[Any]) -> _Part:
        return _Part(And(*_conditions(items, NO_CONJUNCTION)), items[0].start)

    def positive(self, items: list[Any]) -> _Part:
        return _Part(_condition(items[1], items[0], "Remove the sign."), items[0])

    def negative(self, items: list[Any]) -> _Part:
        return _Part(Not(_condition(items[1], items[0], USE_LTLF)), items[0])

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


@cache
def _parser() -> Lark:
    return load_grammar("sattl.lark", _Builder())
