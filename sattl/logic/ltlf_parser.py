"""Reads LTLf text, in Spot's or LTLf2DFA's dialect, and LTL text, in Spot's, into a tree.

Operators that the trees lack, such as `W`, `xor` and the bounded ones, are rewritten here in those that they have.
"""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

from lark import Lark, Token, Transformer, v_args

from sattl.errors import LimitError, require_known
from sattl.limits import MAX_BOUND, MAX_UNROLLED
from sattl.logic import ltlf
from sattl.logic.dialects import DIALECTS
from sattl.logic.ltl import Ltl
from sattl.logic.ltlf import END, FALSE, TRUE, And, Atom, Ltlf, Next, Not, Or, WeakNext
from sattl.logic.past import START, anchored
from sattl.logic.slips import check_past_operators, check_spot_words
from sattl.logic.syntax_errors import (
    Misplaced,
    Mistake,
    hint_for_ltl,
    hint_for_ltlf2dfa,
    hint_for_spot,
    load_grammar,
    read,
)

_BOUNDS = re.compile(r'"(?:[^"\\]|\\.)*"|\[\s*(\d[^\[\]]*)\]')  # the group is empty for a quoted atom
_PREFIXES: dict[str, type[Ltlf]] = {
    **dict.fromkeys(("!", "~", "¬"), Not),
    **dict.fromkeys(("F", "<>", "◇", "⋄", "♢"), ltlf.Eventually),
    **dict.fromkeys(("G", "[]", "□", "⬜", "◻"), ltlf.Always),
    **dict.fromkeys(("WX", "()", "○", "◯"), WeakNext),
    **{"Y": ltlf.Previous, "WY": ltlf.WeakPrevious, "O": ltlf.Once, "H": ltlf.Historically},
}
_inline = v_args(inline=True)
_HINTS = {"spot": hint_for_spot, "ltlf2dfa": hint_for_ltlf2dfa}


def parse_ltlf(text: str, dialect: str = "spot") -> Ltlf:
    """Read LTLf with the meaning that Spot or LTLf2DFA gives it. They differ on `X`, and on grouping.

    Args:
        text: the formula. What is nearly always a slip, such as `G !Fire`, which is `G !F ire`, is a `ParseError`.
        dialect: `spot`, or `ltlf2dfa`, which has past operators too.
    """
    formula = parse_unchecked(text, dialect)
    if dialect == "spot":
        check_spot_words(text)
        return formula
    check_past_operators(formula, text)
    return anchored(formula)


def parse_ltl(text: str) -> Ltl:
    """Read the LTL in `text`, such as `GF a & GF b & G !c`. It has Spot's syntax, and is read over infinite traces."""
    tree = _read(text, _parser("spot", WeakNext), hint_for_ltl)
    check_spot_words(text, is_finite=False)
    return Ltl(tree)


def parse_unchecked(text: str, dialect: str) -> Ltlf:
    """The tree as the grammar alone gives it: not checked for slips, and not yet `anchored`."""
    require_known("dialect", dialect, DIALECTS)
    return _read(text, _parser(dialect, Next), _HINTS[dialect])


def _read(text: str, parser: Lark, hint: Callable[[Mistake], str]) -> Ltlf:
    bounds = _BOUNDS.findall(text) if isinstance(text, str) else []
    if bounds and sum(min(_numbers(bound)[-1], MAX_BOUND) for bound in bounds if bound) > MAX_UNROLLED:
        raise LimitError(f"the bounds of X, F and G add up to more than {MAX_UNROLLED:,}. Use smaller ones.")
    return read(parser, text, hint)


class _Builder(Transformer):
    """One method per rule of spot.lark and ltlf2dfa.lark. It is told what `X` and `X[!]` are to be.

    The commonest rules take their children as a list, which spares each the calls of Lark's wrapper.
    """

    def __init__(self, plain_next: type[Ltlf], strong_next: type[Ltlf]) -> None:
        self._strong_next = strong_next
        self._prefixes = _PREFIXES | {"X": plain_next, "X[!]": strong_next, "Ⓧ": strong_next}

    def implies(self, parts: list[Ltlf]) -> Ltlf:
        return ltlf.Implies(*parts)

    @_inline
    def iff(self, left: Ltlf, right: Ltlf) -> Ltlf:
        return ltlf.Iff(left, right)

    @_inline
    def all_equal(self, *parts: Ltlf) -> Ltlf:
        return ltlf.Iff(*parts) if len(parts) == 2 else Or(And(*parts), And(*map(Not, parts)))

    @_inline
    def xor(self, left: Ltlf, right: Ltlf) -> Ltlf:
        return Not(ltlf.Iff(left, right))

    def disjunction(self, parts: list[Ltlf]) -> Ltlf:
        return Or(*parts)

    def conjunction(self, parts: list[Ltlf]) -> Ltlf:
        return And(*parts)

    def until(self, parts: list[Ltlf]) -> Ltlf:
        return ltlf.Until(*parts)

    @_inline
    def release(self, left: Ltlf, right: Ltlf) -> Ltlf:
        return ltlf.Release(left, right)

    @_inline
    def since(self, left: Ltlf, right: Ltlf) -> Ltlf:
        return ltlf.Since(left, right)

    @_inline
    def past_release(self, left: Ltlf, right: Ltlf) -> Ltlf:
        return ltlf.PastRelease(left, right)

    @_inline
    def weak_until(self, left: Ltlf, right: Ltlf) -> Ltlf:
        return ltlf.Release(right, Or(left, right))

    @_inline
    def strong_release(self, left: Ltlf, right: Ltlf) -> Ltlf:
        return ltlf.Until(right, And(left, right))

    def prefixed(self, parts: list[Any]) -> Ltlf:
        operator, operand = parts
        return _apply(self._prefixes["".join(operator.split())], operand)

    @_inline
    def bounded(self, token: Token, operand: Ltlf) -> Ltlf:
        """X[n], F[i:j] and G[i:j], which count in strong steps if they end in `!`. Without j, there is no last step."""
        bounds = _numbers(token)
        if not bounds[0] <= bounds[-1] <= MAX_BOUND:
            raise Misplaced(f"bounds must ascend, and be at most {MAX_BOUND:,}.", token)
        step = self._strong_next if "!" in token else WeakNext
        connective = Or if token[0] == "F" else And
        result = operand
        if token[0] != "X" and len(bounds) == 1:
            result = self._prefixes[token[0]](operand)
        for _ in range(int(bounds[-1] - bounds[0])):
            result = connective(operand, _apply(step, result))
        for _ in range(int(bounds[0])):
            result = _apply(step, result)
        return result

    @_inline
    def constant(self, token: Token) -> Ltlf:
        return {"true": TRUE, "1": TRUE, "false": FALSE, "0": FALSE, "last": END}[token.lower()]

    @_inline
    def valued(self, atom: Ltlf, value: Token) -> Ltlf:
        return atom if value == "=1" else Not(atom)

    @_inline
    def start_word(self) -> Ltlf:
        return START

    def name(self, tokens: list[Token]) -> Ltlf:
        return Atom(tokens[0].value)

    @_inline
    def string(self, token: Token) -> Ltlf:
        if token == '""':
            raise Misplaced("an atom's name cannot be empty.", token)
        return Atom(re.sub(r"\\(.)", r"\1", token[1:-1]))


def _numbers(text: str) -> list[float]:
    """The numbers in a text. They are floats, since Python refuses to read a whole number of thousands of digits."""
    return [float(number) for number in re.findall(r"\d+", text)]


def _apply(operator: type[Ltlf], operand: Ltlf) -> Ltlf:
    """The node of a unary operator. The weak next of false is how Spot's dialect writes `END`."""
    return END if operator is WeakNext and operand is FALSE else operator(operand)


@cache
def _parser(dialect: str, strong_next: type[Ltlf]) -> Lark:
    """Over infinite traces the two nexts are one, which is written as the weak one is."""
    return load_grammar(f"{dialect}.lark", _Builder(WeakNext if dialect == "spot" else Next, strong_next))
