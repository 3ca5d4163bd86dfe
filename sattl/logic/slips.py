"""Finds LTLf that its dialect can read, but not as its writer is likely to have meant it.

What is nearly always a slip is an error that offers the rewrites, one of which says that it was meant. A word that the
dialect's own users write on purpose gets a warning instead.
"""

import re
import warnings
from collections.abc import Callable

from sattl.errors import LimitError, ParseError, SattlWarning
from sattl.logic.dialects import write_ltlf
from sattl.logic.ltlf import END, Always, And, Atom, Eventually, Ltlf, Once, is_future_operator, is_past_operator
from sattl.logic.past import FIRST_STEP, START, is_purely_past
from sattl.logic.tree import fold, postorder

_MAX_WARNINGS = 3
_MAX_REWRITE = 300  # characters

_WORD = re.compile(r'"(?:[^"\\]|\\.)*"|/\*[\s\S]*?\*/|([\w.]+)')  # the group is empty for quotes and comments
_SPLIT_WORD = re.compile(r"((?:(?!(?i:false)$)[FGX](?!\d))++)(.+)")  # operators, and then a name
_NO_WORD = re.compile(r"(?i:[a-np-z]|[a-z]_?\d+|true|false)")  # as in Fa, Gp1 and Xtrue, but not in Go
_PAST_OPERATOR_AND_VARIABLE = re.compile(r"(?:W[XY]|[YOH])[a-z]\d*")


def check_spot_words(text: str, is_finite: bool = True) -> None:
    """Refuse a name that Spot splits, as it does `Fire` into `F ire`, and warn of other tools' operators.

    The split is taken to be meant if it leaves a variable, as in `GFa`, or a name that also stands alone in the text.
    Those other operators are LTLf's, so there is no warning unless the trace `is_finite`.
    """
    words = dict.fromkeys(_WORD.findall(text))
    doubts: dict[str, None] = {}
    for word in words:
        name = word
        if split := _SPLIT_WORD.fullmatch(word):
            operators, name = split.groups()
            if name not in words and not _NO_WORD.fullmatch(name):
                spaced = " ".join([*operators, name])
                cause = f'Spot reads {word} as {spaced}. For an atom, put it in quotes: "{word}". Or write {spaced}.'
                raise ParseError(cause, text, next(match.start() for match in _WORD.finditer(text) if match[1] == word))
        if name == "last":
            doubts['last is an atom here. Write "last" if it is one, or X(0) for the last step.'] = None
        elif _PAST_OPERATOR_AND_VARIABLE.fullmatch(name):
            doubts[f'{name} is an atom here. Write "{name}" if it is one; for the operator, pass --ltlf ltlf2dfa.'] = (
                None
            )
    for doubt in list(doubts)[: _MAX_WARNINGS if is_finite else 0]:
        warnings.warn(doubt, SattlWarning, stacklevel=3)


def check_past_operators(formula: Ltlf, text: str) -> None:
    """Refuse a past operator that can only see the first step, and warn where `start` is no atom.

    Args:
        formula: as parsed, and not yet `anchored`.
        text: what it was parsed from.
    """
    nodes = set(postorder(formula))
    if not any(map(is_past_operator, nodes)):
        return
    beginning = len(text) - len(text.lstrip())
    if is_purely_past(formula):
        meaning = 'in a purely past formula, start is the first step. Write "start" for an atom, or else WY false.'
        if Once(START) in nodes:
            raise ParseError(f"O start always holds: {meaning}", text, beginning)
        if START in nodes:
            warnings.warn(meaning, SattlWarning, stacklevel=3)
    elif _wrap_outer_past(formula, Always) is not formula:
        at_the_end = _rewrite(formula, lambda part: Eventually(And(END, part)))
        at_the_start = _rewrite(formula, lambda part: Eventually(And(FIRST_STEP, part)))
        raise ParseError(
            "a formula with a future operator, or with last, is read at the first step. So a past operator that is "
            "under no future one can see only that step. Say where to read it:\n"
            f"  at the last step:   {at_the_end}\n"
            f"  at every step:      {_rewrite(formula, Always)}\n"
            f"  at the first step:  {at_the_start}\n"
            "The formula was:",
            text,
            beginning,
        )


def _wrap_outer_past(formula: Ltlf, wrap: Callable[[Ltlf], Ltlf]) -> Ltlf:
    """The formula with `wrap` applied to each past operator that has no temporal operator above it."""

    def combine(node: Ltlf, operands: list[Ltlf]) -> Ltlf:
        if is_past_operator(node):
            return wrap(node)
        return node if is_future_operator(node) else node.with_children(operands)

    return fold(formula, combine)


def _rewrite(formula: Ltlf, wrap: Callable[[Ltlf], Ltlf]) -> str:
    """The text of `_wrap_outer_past` or, if that is long, of the wrapping alone."""
    try:
        return write_ltlf(_wrap_outer_past(formula, wrap), "ltlf2dfa", _MAX_REWRITE)
    except LimitError:
        return write_ltlf(wrap(Atom("part")), "ltlf2dfa").replace("part", "...")
