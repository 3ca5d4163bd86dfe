"""Runs a Lark grammar for the SATTL and LTLf parsers, and turns its errors into a place, a cause and a fix.

`read` finds where the text stopped making sense. A function for each language then guesses what was meant.
"""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from lark import Lark, Token, Transformer, UnexpectedCharacters, UnexpectedToken

from sattl.errors import ParseError, SattlError
from sattl.logic.syntax import RESERVED

USE_CHOICE = "To choose between tasks, write '||' or '∪'."
USE_SEQUENCE = "To do one task after another, join them with ';'."
USE_LTLF = "If this is LTLf, pass --ltlf spot or --ltlf ltlf2dfa. If it is LTL, pass --ltl."
NO_CONJUNCTION = "SATTL has no 'and' of tasks. For both, in any order, use LTLf: pass --ltlf spot."

_USE_PAST = "Past operators are in LTLf2DFA's dialect: pass --ltlf ltlf2dfa."
_USE_QUOTES = "Put an atom that has such characters in double quotes."
_EACH_LINE = "If each line is a formula of its own, pass --each-line."
_OPERAND_DUE = "An atom or a bracket belongs here."
_WORDS = {"and": "&", "or": "|", "not": "!", "until": "U", "u": "U", "implies": "->", "always": "G", "eventually": "F"}


class Misplaced(Exception):
    """A fault at a token, found while the tree is built. `read`, which has the text, makes it a `ParseError`."""

    def __init__(self, cause: str, token: Token) -> None:
        self.cause = cause
        self.offset = token.start_pos or 0


class Mistake(NamedTuple):
    """Where a text stopped making sense."""

    previous: str  # the token before, if any
    gap: str  # the spaces and comments since then
    found: str  # a token, or a character that begins none
    rest: str  # the text from there on
    is_token: bool  # whether `found` is one
    operand_due: bool  # whether an atom or a bracket could have stood there


def load_grammar(name: str, builder: Transformer) -> Lark:
    """The parser for a grammar file in this folder. `builder` has a method for each rule."""
    source = Path(__file__).with_name(name).read_text(encoding="utf-8")
    return Lark(source, parser="lalr", lexer="basic", transformer=builder)


def read(parser: Lark, text: str, hint: Callable[[Mistake], str]) -> Any:
    """Parse `text`, or raise a `ParseError` that ends with what `hint` advises."""
    if not isinstance(text, str):
        raise SattlError(f"a formula must be text, not {type(text).__name__}")
    try:
        return parser.parse(text)
    except Misplaced as error:
        cause = error.cause
        offset = error.offset
    except (UnexpectedCharacters, UnexpectedToken) as error:
        cause, offset = _diagnose(parser, text, error, hint)
    raise ParseError(cause.strip(), text, offset)


def _diagnose(
    parser: Lark, text: str, error: UnexpectedCharacters | UnexpectedToken, hint: Callable[[Mistake], str]
) -> tuple[str, int]:
    """The cause of an error of Lark's, with its fix, and the offset in the text to point at."""
    if isinstance(error, UnexpectedToken):
        at_end = error.token.type == "$END"
        operand_due = "LPAR" in error.expected
        found = error.token.value
        offset = len(text.rstrip()) if at_end else error.token.start_pos
    else:
        at_end = operand_due = False
        found = error.char
        offset = error.pos_in_stream
    previous = ""
    previous_end = 0
    open_brackets = []
    for token in parser.lex(text[:offset]):
        previous = token.value
        previous_end = token.end_pos or 0
        if token == "(":
            open_brackets.append(token.start_pos or 0)
        elif token == ")":
            open_brackets.pop()
    if found == '"':
        return 'this quotation mark is never closed. Add a closing ".', offset
    if found == ")" and not open_brackets:
        return "this bracket closes nothing. Remove it, or add its '('.", offset
    if not at_end:
        found = "->" if text.startswith("->", offset) else found
        is_token = isinstance(error, UnexpectedToken)
        advice = hint(Mistake(previous, text[previous_end:offset], found, text[offset:], is_token, operand_due))
        return f"unexpected {found!r}. {advice}", offset
    if not previous:
        return "the formula is empty. Write one such as: F key", 0
    if operand_due or not open_brackets:
        return f"the formula stops after {previous!r}. Add what should follow.", previous_end
    return "this bracket is never closed. Add a ')'.", open_brackets[-1]


def hint_for_sattl(mistake: Mistake) -> str:
    """The likeliest fix for a mistake in SATTL."""
    previous = mistake.previous
    found = mistake.found
    if "\n" in mistake.gap and mistake.is_token and not mistake.operand_due:
        return f"{USE_SEQUENCE} {_EACH_LINE}"
    if found in ("F", "G", "<>", "[]", "◇", "□"):
        if previous in ("&", "∧"):
            return NO_CONJUNCTION
        if previous in ("|", "∨", "or"):
            return USE_CHOICE
        return USE_LTLF if mistake.operand_due else USE_SEQUENCE
    if re.fullmatch("[FG]{2,}", previous):
        return USE_LTLF
    if previous in ("Y", "WY", "O", "H") or found in ("S", "P"):
        return _USE_PAST
    if re.match(r"<?[-=]>|\[|&", mistake.rest) or previous in ("X", "WX") or found in ("R", "W"):
        return USE_LTLF
    if mistake.operand_due:
        return f'{_OPERAND_DUE} As an atom, write "{found}".' if found in RESERVED else _OPERAND_DUE
    if not mistake.is_token:
        return _USE_QUOTES
    if found.lower() in ("u", "and"):
        return "Write 'U' for until, and '&' for and."
    return "An operator is missing: 'U', ';', '||', '|' or '&'. An atom with spaces or dashes needs double quotes."


def hint_for_spot(mistake: Mistake) -> str:
    """The likeliest fix for a mistake in Spot's dialect of LTLf."""
    if re.fullmatch(r"[FGX]*(?:W?Y|O|H)+", mistake.previous) or mistake.found in ("S", "P"):
        return _USE_PAST
    if mistake.previous in ("WX", "N"):
        return "In Spot's dialect, weak next is X, and strong next is X[!]."
    if mistake.found == "[":
        return "Only X, F and G take brackets, with no space before them: X[!], X[2], F[1:3], F[2:], G[1:3!]."
    if mistake.found == "{":
        return "Spot's PSL operators are not read."
    return _hint_for_either_dialect(mistake)


def hint_for_ltl(mistake: Mistake) -> str:
    """The likeliest fix for a mistake in LTL."""
    hint = hint_for_spot(mistake)
    return "Over infinite traces there are no past operators." if hint == _USE_PAST else hint.replace("--ltlf", "--ltl")


def hint_for_ltlf2dfa(mistake: Mistake) -> str:
    """The likeliest fix for a mistake in LTLf2DFA's dialect."""
    word = re.split(r"\W", mistake.rest, maxsplit=1)[0]
    if mistake.found == "[" or word in ("W", "M", "V", "xor", "0", "1"):
        return "That is in Spot's dialect: pass --ltlf spot."
    if not mistake.is_token and word:
        word = word if mistake.gap or not mistake.previous.isidentifier() else mistake.previous + word
        spaced = re.fullmatch(r"((?:W?[XY]|[FGOH])+)([a-z]\w*)", word)
        either = f"For the operator, write {spaced[1]} {spaced[2]}. " if spaced else ""
        return f'{either}An atom begins with a small letter and has no capitals, or else is quoted: "{word}".'
    return _hint_for_either_dialect(mistake)


def _hint_for_either_dialect(mistake: Mistake) -> str:
    if mistake.found == ";":
        return "';' is SATTL's. To read that, leave out --ltlf."
    if mistake.found in ("<", ">", "=") or mistake.rest.startswith("!="):
        return 'A comparison is one atom, in double quotes: "speed > 3".'
    if not mistake.is_token:
        return _USE_QUOTES
    if mistake.operand_due:
        return _OPERAND_DUE
    for word in (mistake.found, mistake.previous):
        if word.lower() in _WORDS:
            return f"Write {_WORDS[word.lower()]} for {word!r}."
    if "\n" in mistake.gap:
        return f"An operator is missing. {_EACH_LINE}"
    return "An operator is missing. An atom with spaces needs double quotes."
