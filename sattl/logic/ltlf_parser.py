"""LTLf text, in Spot's or LTLf2DFA's dialect, to a tree."""

import re
import warnings
from functools import cache
from itertools import islice
from typing import Any

from lark import Lark, Token, Transformer

from sattl.errors import LimitError, SattlWarning, require_known
from sattl.limits import MAX_UNROLLED
from sattl.logic import ltlf
from sattl.logic.dialects import DIALECTS
from sattl.logic.hints import doubts_about_the_past, doubts_in_spot, for_ltlf2dfa, for_spot
from sattl.logic.ltlf import END, FALSE, TRUE, And, Atom, Ltlf, Next, Not, Or, WeakNext
from sattl.logic.past import START, anchored
from sattl.logic.reading import Misplaced, load_grammar, read

_MAX_BOUND, _MAX_DOUBTS = 10_000, 3
_BOUNDS = re.compile(r'"(?:[^"\\]|\\.)*"|\[\s*(\d[^\[\]]*)\]')  # outside quotes
_PREFIXES: dict[str, type[Ltlf]] = {
    **dict.fromkeys(("!", "~", "¬"), Not),
    **dict.fromkeys(("F", "<>", "◇", "⋄", "♢"), ltlf.Eventually),
    **dict.fromkeys(("G", "[]", "□", "⬜", "◻"), ltlf.Always),
    **dict.fromkeys(("X[!]", "Ⓧ"), Next),
    **dict.fromkeys(("WX", "()", "○", "◯"), WeakNext),
    **{"Y": ltlf.Previous, "WY": ltlf.WeakPrevious, "O": ltlf.Once, "H": ltlf.Historically},
}
_HINTS = {"spot": for_spot, "ltlf2dfa": for_ltlf2dfa}


def parse_ltlf(text: str, dialect: str = "spot") -> Ltlf:
    """Read LTLf with the meaning that Spot or LTLf2DFA gives it. They differ on `X`, and on grouping.

    Args:
        text: the formula. A word in it that may not mean what it seems to gets a `SattlWarning`.
        dialect: `spot`, or `ltlf2dfa`, which has past operators too.
    """
    require_known("dialect", dialect, DIALECTS)
    bounds = _BOUNDS.findall(text) if isinstance(text, str) else []
    if sum(min(_numbers(bound)[-1], _MAX_BOUND) for bound in bounds if bound) > MAX_UNROLLED:
        raise LimitError(f"the bounds of X, F and G add up to more than {MAX_UNROLLED:,}. Use smaller ones.")
    formula = read(_parser(dialect), text, _HINTS[dialect])
    doubts = doubts_in_spot(text) if dialect == "spot" else doubts_about_the_past(formula)
    for doubt in islice(doubts, _MAX_DOUBTS):
        warnings.warn(doubt, SattlWarning, stacklevel=2)
    return formula if dialect == "spot" else anchored(formula)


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

    def since(self, sides: list[Ltlf]) -> Ltlf:
        return ltlf.Since(*sides)

    def past_release(self, sides: list[Ltlf]) -> Ltlf:
        return ltlf.PastRelease(*sides)

    def weak_until(self, sides: list[Ltlf]) -> Ltlf:
        return ltlf.Release(sides[1], Or(*sides))

    def strong_release(self, sides: list[Ltlf]) -> Ltlf:
        return ltlf.Until(sides[1], And(*sides))

    def prefixed(self, items: list[Any]) -> Ltlf:
        return _apply(self._prefixes["".join(items[0].split())], items[1])

    def bounded(self, items: list[Any]) -> Ltlf:
        """X[n], F[i:j] and G[i:j], which count in strong steps if they end in `!`. Without j, there is no last step."""
        token, operand = items
        bounds = _numbers(token)
        if not bounds[0] <= bounds[-1] <= _MAX_BOUND:
            raise Misplaced(f"bounds must ascend, and be at most {_MAX_BOUND:,}.", token)
        step, result = Next if "!" in token else WeakNext, operand
        if token[0] != "X" and len(bounds) == 1:
            result = self._prefixes[token[0]](operand)
        for _ in range(int(bounds[-1] - bounds[0])):
            result = (Or if token[0] == "F" else And)(operand, _apply(step, result))
        for _ in range(int(bounds[0])):
            result = _apply(step, result)
        return result

    def constant(self, items: list[Token]) -> Ltlf:
        return {"true": TRUE, "1": TRUE, "false": FALSE, "0": FALSE, "last": END}[items[0].lower()]

    def valued(self, items: list[Any]) -> Ltlf:
        atom, value = items
        return atom if value == "=1" else Not(atom)

    def start_word(self, items: list[Token]) -> Ltlf:
        return START

    def name(self, items: list[Token]) -> Ltlf:
        return Atom(items[0].value)

    def string(self, items: list[Token]) -> Ltlf:
        if items[0] == '""':
            raise Misplaced("an atom's name cannot be empty.", items[0])
        return Atom(re.sub(r"\\(.)", r"\1", items[0][1:-1]))


def _numbers(text: str) -> list[float]:
    """As floats, since Python refuses to read a whole number of thousands of digits."""
    return [float(number) for number in re.findall(r"\d+", text)]


def _apply(operator: type[Ltlf], operand: Ltlf) -> Ltlf:
    return END if operator is WeakNext and operand is FALSE else operator(operand)


@cache
def _parser(dialect: str) -> Lark:
    return load_grammar(f"{dialect}.lark", _Builder(WeakNext if dialect == "spot" else Next))
