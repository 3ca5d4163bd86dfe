"""Reads SATTL text into a tree.

The grammar, sattl.lark, does not tell tasks from conditions. The builder here does, so that it can say what was
probably meant where one stands in the other's place.
"""

import json
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from lark import Lark, Token, Transformer, v_args

from sattl.errors import ParseError, SattlError
from sattl.logic.ltl import Ltl
from sattl.logic.ltlf import END, FALSE, TRUE, And, Atom, Ltlf, Not, Or
from sattl.logic.syntax import Choice, Formula, Sequence, Task, quote, to_text
from sattl.logic.syntax_errors import (
    NO_CONJUNCTION,
    USE_CHOICE,
    USE_LTLF,
    USE_SEQUENCE,
    Misplaced,
    hint_for_sattl,
    load_grammar,
    read,
)
from sattl.logic.tree import Node


def parse(text: str) -> Formula:
    """Read the SATTL in `text`, such as `-lava U +key ; F door`."""
    part = read(_parser(), text, hint_for_sattl)
    try:
        return _task(part)
    except Misplaced as error:
        raise ParseError(error.cause, text, error.offset) from None


def as_formula(formula: Formula | str) -> Formula:
    """The tree of a SATTL formula that is given as a tree or as text."""
    if isinstance(formula, Ltlf):
        raise SattlError("this needs a SATTL formula: LTLf has no boundaries between tasks")
    if isinstance(formula, Ltl):
        raise SattlError("this is for finite traces, and LTL is read over infinite ones. Use parse or parse_ltlf.")
    return formula if isinstance(formula, Formula) else parse(formula)


class _Part(NamedTuple):
    """A task or a condition, with its first token for an error to point at."""

    node: Node
    start: Token


class _Chain(NamedTuple):
    """Parts with an operator between each two."""

    operands: tuple[_Part, ...]
    operators: tuple[Token, ...]

    def conditions(self, fix: str) -> list[Node]:
        """The operands, which must be conditions. If one is a task, the error advises `fix`.

        It points at the operator after the first operand, or at the one before any other.
        """
        blamed = (self.operators[0], *self.operators)
        return [_condition(part, operator, fix) for part, operator in zip(self.operands, blamed, strict=True)]

    def as_part(self, node: Node) -> _Part:
        """The node that was built from the chain, as a part that starts where the chain does."""
        return _Part(node, self.operands[0].start)


def _chained(method: Callable[..., _Part], rule: str, children: list[Any], meta: object) -> _Part:
    """For Lark's `v_args`: hands a method its rule's children as a `_Chain`."""
    return method(_Chain(tuple(children[::2]), tuple(children[1::2])))


@v_args(inline=True)
class _Builder(Transformer):
    """One method per rule of sattl.lark."""

    @v_args(wrapper=_chained)
    def choice(self, chain: _Chain) -> _Part:
        hint = " To choose between conditions, write a single '|'."
        return chain.as_part(Choice(*(_task(part, hint) for part in chain.operands)))

    @v_args(wrapper=_chained)
    def sequence(self, chain: _Chain) -> _Part:
        return chain.as_part(Sequence(*map(_task, chain.operands)))

    @v_args(wrapper=_chained)
    def until(self, chain: _Chain) -> _Part:
        nodes = [part.node for part in chain.operands]
        if all(isinstance(node, Formula) for node in nodes):
            raise Misplaced(f"'U' is until, which joins two conditions. {USE_CHOICE}", chain.operators[0])
        if len(nodes) > 2:
            fix = USE_CHOICE if isinstance(nodes[1], Or) or len(nodes) == 4 else USE_SEQUENCE
            fix = NO_CONJUNCTION if isinstance(nodes[1], And) else fix
            raise Misplaced(f"a task has one 'U', and cannot be nested. {fix}", chain.operators[1])
        return chain.as_part(Task(*chain.conditions(USE_SEQUENCE)))

    @v_args(wrapper=_chained)
    def disjunction(self, chain: _Chain) -> _Part:
        return chain.as_part(Or(*chain.conditions(USE_CHOICE)))

    @v_args(wrapper=_chained)
    def conjunction(self, chain: _Chain) -> _Part:
        return chain.as_part(And(*chain.conditions(NO_CONJUNCTION)))

    def eventually(self, operator: Token, goal: _Part) -> _Part:
        return _Part(Task(TRUE, _condition(goal, operator, USE_LTLF)), operator)

    def always(self, operator: Token, safety: _Part) -> _Part:
        return _Part(Task(_condition(safety, operator, USE_LTLF), END), operator)

    def positive(self, sign: Token, operand: _Part) -> _Part:
        return _Part(_condition(operand, sign, "Remove the sign."), sign)

    def negative(self, sign: Token, operand: _Part) -> _Part:
        return _Part(Not(_condition(operand, sign, USE_LTLF)), sign)

    def group(self, opening: Token, inner: _Part, closing: Token) -> _Part:
        return _Part(inner.node, opening)

    def constant(self, word: Token) -> _Part:
        return _Part({"true": TRUE, "false": FALSE, "end": END}[word.lower()], word)

    def name(self, token: Token) -> _Part:
        if not token.isidentifier():
            raise Misplaced(f"{token.value!r} is no identifier. As an atom, write {quote(token.value)}.", token)
        return _Part(Atom(token.value), token)

    def string(self, token: Token) -> _Part:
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


@cache
def _parser() -> Lark:
    return load_grammar("sattl.lark", _Builder())
