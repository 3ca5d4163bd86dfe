"""LTLf text, in Spot's or LTLf2DFA's dialect, to a tree."""

import re
from functools import cache
from typing import Any

from lark import Token, Transformer

from sattl.errors import LimitError, require_known
from sattl.limits import MAX_UNROLLED
from sattl.logic import ltlf
from sattl.logic.dialects import DIALECTS
from sattl.logic.grammar import Grammar
from sattl.logic.ltlf import END, FALSE, TRUE, And, Atom, Ltlf, Next, Not, Or, WeakNext
from sattl.logic.reading import Misplaced, read

_MAX_BOUND = 10_000
_BOUND = re.compile(r'"(?:[^"\\]|\\.)*"|[\[:.,]\s*(\d+)[\s!]*\]')  # the upper one, outside quotes
_PREFIXES: dict[str, type[Ltlf]] = {
    **dict.fromkeys(("!", "~", "¬"), Not),
    **dict.fromkeys(("F", "<>", "◇", "⋄", "♢"), ltlf.Eventually),
    **dict.fromkeys(("G", "[]", "□", "⬜", "◻"), ltlf.Always),
    **dict.fromkeys(("X[!]", "Ⓧ"), Next),
    **dict.fromkeys(("WX", "()", "○", "◯"), WeakNext),
}
_HINTS = {
    "spot": "In Spot's dialect, strong next is X[!], and an atom with other characters goes in double quotes.",
    "ltlf2dfa": "In LTLf2DFA's dialect, atoms are in lower case, and a space follows an operator such as F.",
}


def parse_ltlf(text: str, dialect: str = "spot") -> Ltlf:
    """Read LTLf with the meaning that Spot or LTLf2DFA gives it. They differ on `X`, and on grouping."""
    require_known("dialect", dialect, DIALECTS)
    bounds = _BOUND.findall(text) if isinstance(text, str) else []
    if sum(min(float(bound or 0), _MAX_BOUND) for bound in bounds) > MAX_UNROLLED:
        raise LimitError(f"the bounds of X, F and G add up to more than {MAX_UNROLLED:,}. Use smaller ones.")
    return read(_parser(dialect), text, lambda *_: _HINTS[dialect])


class _Builder(Transformer):
    """One method per rule of spot.lark and ltlf2dfa.lark."""

    def __init__(self, plain_next: type[Ltlf]) -> None:
        self._prefixes = _PREFIXES | {"X": plain_next}

    def implies(self, sides: list[Ltlf]) -> Ltlf:
        return ltlf.Implies(*sides)

    def iff(self, sides: list[Ltlf]) -> Ltlf:
        return ltlf.Iff(*sides)

    def all_equal(self, parts: list[Ltlf]) -> Ltlf:
        return ltlf.Iff(*parts) if len(parts) == 2 else Or(And(*parts), And(*map(Not, parts)))

    def xor(self, sides: list[Ltlf]) -> Ltlf:
        return Not(ltlf.Iff(*sides))

    def disjunction(self, parts: list[Ltlf]) -> Ltlf:
        return Or(*parts)

    def conjunction(self, parts: list[Ltlf]) -> Ltlf:
        return And(*parts)

    def until(self, sides: list[Ltlf]) -> Ltlf:
        return ltlf.Until(*sides)

    def release(self, sides: list[Ltlf]) -> Ltlf:
        return ltlf.Release(*sides)

    def weak_until(self, sides: list[Ltlf]) -> Ltlf:
        return ltlf.Release(sides[1], Or(*sides))

    def strong_release(self, sides: list[Ltlf]) -> Ltlf:
        return ltlf.Until(sides[1], And(*sides))

    def prefixed(self, items: list[Any]) -> Ltlf:
        return _apply(self._prefixes[items[0]], items[1])

    def bounded(self, items: list[Any]) -> Ltlf:
        """X[n], F[i:j] and G[i:j], which count in strong steps if they end in `!`."""
        token, operand = items
        bounds = [float(number) for number in re.findall(r"\d+", token)]
        if not bounds[0] <= bounds[-1] <= _MAX_BOUND:
            raise Misplaced(f"bounds must ascend, and be at most {_MAX_BOUND:,}.", token)
        step, result = Next if "!" in token else WeakNext, operand
        for _ in range(int(bounds[-1] - bounds[0])):
            result = (Or if token[0] == "F" else And)(operand, _apply(step, result))
        for _ in range(int(bounds[0])):
            result = _apply(step, result)
        return result

    def constant(self, items: list[Token]) -> Ltlf:
        return {"true": TRUE, "1": TRUE, "false": FALSE, "0": FALSE, "last": END}[items[0].lower()]

    def name(self, items: list[Token]) -> Ltlf:
        return Atom(items[0].value)

    def string(self, items: list[Token]) -> Ltlf:
        if items[0] == '""':
            raise Misplaced("an atom's name cannot be empty.", items[0])
        return Atom(re.sub(r"\\(.)", r"\1", items[0][1:-1]))


def _apply(operator: type[Ltlf], operand: Ltlf) -> Ltlf:
    return END if operator is WeakNext and operand is FALSE else operator(operand)


@cache
def _parser(dialect: str) -> Grammar:
    return Grammar(f"{dialect}.lark", _Builder(WeakNext if dialect == "spot" else Next))
