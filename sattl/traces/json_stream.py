"""JSON text as a stream of values, with the lists that only hold other lists or objects left open."""

import json
import re
from collections.abc import Iterator
from enum import Enum
from typing import Any

from sattl.errors import TraceError

_AHEAD = re.compile(r"\s*(?=(\[\s*[\[{])?)")  # skips spaces, and notes a list of lists or of objects
_MARGIN = 64  # an error nearer than this to the end of what was read may only mean that more is to come


class Bracket(Enum):
    OPEN = "["
    CLOSE = "]"


class Number(str):
    """As it was written, so that none is too large and none is rounded."""


class Twice(str):
    """In place of the values of a key that an object has twice."""


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        record |= {key: Twice() for key, value in pairs if value != record[key]}
    return record


_DECODER = json.JSONDecoder(parse_float=Number, parse_int=Number, parse_constant=Number, object_pairs_hook=_object)


def read_values(chunks: Iterator[str]) -> Iterator[Any]:
    """Values, and a `Bracket` on each side of a list whose first member is a list or an object."""
    text, at, depth, more = "", 0, 0, True
    expected = "value"  # or "comma", after a value in a list
    while True:
        ahead: Any = _AHEAD.match(text, at)
        at = ahead.end()
        try:
            if len(text) - at < _MARGIN and more:
                raise EOFError
            if at == len(text) and not depth:
                return
            if expected == "comma":
                if (sign := text[at : at + 1]) not in (",", "]"):
                    raise json.JSONDecodeError("Expecting ',' or ']'", text, at)
                at, depth = at + 1, depth - (sign == "]")
                expected = "comma" if sign == "]" and depth else "value"
                if sign == "]":
                    yield Bracket.CLOSE
            elif ahead[1]:
                at, depth = at + 1, depth + 1
                yield Bracket.OPEN
            else:
                value, at = _DECODER.raw_decode(text, at)
                expected = "comma" if depth else "value"
                yield value
        except RecursionError:
            raise TraceError("a value is nested too deeply") from None
        except (EOFError, json.JSONDecodeError) as error:
            if isinstance(error, json.JSONDecodeError):
                cut_short = error.pos > len(text) - _MARGIN or error.msg.startswith("Unterminated")
                if not (more and cut_short):
                    raise TraceError(f"this is not valid JSON. {error.msg}: {text[error.pos :][:20]!r}") from None
            parts = [text[at:]]
            while sum(map(len, parts)) <= 2 * len(parts[0]) and (more := bool(chunk := next(chunks, ""))):
                parts.append(chunk)
            text, at = "".join(parts), 0
