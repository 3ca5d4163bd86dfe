"""What the SATTL and LTLf parsers share: running a Lark grammar, and locating its errors."""

from collections.abc import Callable
from typing import Any

from lark import Lark, Token, UnexpectedCharacters, UnexpectedToken

from sattl.errors import ParseError, SattlError
from sattl.logic.grammar import Grammar


class Misplaced(Exception):
    """Raised while a tree is built, where the whole text is not at hand."""

    def __init__(self, cause: str, token: Token) -> None:
        self.cause, self.offset = cause, token.start_pos or 0


def read(grammar: Grammar, text: str, hint: Callable[[Token | None, str, bool], str]) -> Any:
    """Parse `text`. `hint(token before, text found, whether an operand was due)` suggests a fix."""
    if not isinstance(text, str):
        raise SattlError(f"a formula must be text, not {type(text).__name__}")
    try:
        return grammar.parse(text)
    except Misplaced as error:
        cause, offset = error.cause, error.offset
    except UnexpectedCharacters as error:
        cause, offset = (f"unexpected {error.char!r}. {hint(None, error.char, False)}", error.pos_in_stream or 0)
        if error.char == '"':
            cause = 'this quotation mark is never closed. Add a closing ".'
    except UnexpectedToken as error:
        cause, offset = _diagnose(grammar.lark, text, error, hint)
    raise ParseError(cause.strip(), text, offset)


def _diagnose(
    parser: Lark, text: str, error: UnexpectedToken, hint: Callable[[Token | None, str, bool], str]
) -> tuple[str, int]:
    at_end, operand_due = error.token.type == "$END", "LPAR" in error.expected
    offset = len(text.rstrip()) if at_end else error.token.start_pos
    previous, open_brackets = None, []
    for previous in parser.lex(text[:offset]):
        if previous == "(":
            open_brackets.append(previous.start_pos or 0)
        elif previous == ")":
            open_brackets.pop()
    if not at_end:
        found = "->" if text.startswith("->", offset) else error.token.value
        if error.token == ")" and not open_brackets:
            return "this bracket closes nothing. Remove it, or add its '('.", offset
        return f"unexpected {found!r}. {hint(previous, found, operand_due)}", offset
    if previous is None:
        return "the formula is empty. Write one such as: F key", 0
    if operand_due or not open_brackets:
        return f"the formula stops after {previous.value!r}. Add what should follow.", previous.end_pos or 0
    return "this bracket is never closed. Add a ')'.", open_brackets[-1]
