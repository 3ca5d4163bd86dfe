"""What the SATTL and LTLf parsers share: running a Lark grammar, and locating its errors."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from lark import Lark, Token, Transformer, UnexpectedCharacters, UnexpectedToken

from sattl.errors import ParseError, SattlError


class Misplaced(Exception):
    """Raised while a tree is built, where the whole text is not at hand."""

    def __init__(self, cause: str, token: Token) -> None:
        self.cause, self.offset = cause, token.start_pos or 0


class Mistake(NamedTuple):
    """Where a text stopped making sense."""

    previous: str  # the token before, if any
    gap: str  # the spaces and comments since then
    found: str  # a token, or a character that begins none
    rest: str  # the text from there on
    is_token: bool
    operand_due: bool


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
        cause, offset = error.cause, error.offset
    except (UnexpectedCharacters, UnexpectedToken) as error:
        cause, offset = _diagnose(parser, text, error, hint)
    raise ParseError(cause.strip(), text, offset)


def _diagnose(
    parser: Lark, text: str, error: UnexpectedCharacters | UnexpectedToken, hint: Callable[[Mistake], str]
) -> tuple[str, int]:
    if isinstance(error, UnexpectedToken):
        at_end, operand_due = error.token.type == "$END", "LPAR" in error.expected
        found, offset = error.token.value, len(text.rstrip()) if at_end else error.token.start_pos
    else:
        at_end, operand_due, found, offset = False, False, error.char, error.pos_in_stream
    previous, since, open_brackets = "", 0, []
    for token in parser.lex(text[:offset]):
        previous, since = token.value, token.end_pos or 0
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
        advice = hint(Mistake(previous, text[since:offset], found, text[offset:], is_token, operand_due))
        return f"unexpected {found!r}. {advice}", offset
    if not previous:
        return "the formula is empty. Write one such as: F key", 0
    if operand_due or not open_brackets:
        return f"the formula stops after {previous!r}. Add what should follow.", since
    return "this bracket is never closed. Add a ')'.", open_brackets[-1]
