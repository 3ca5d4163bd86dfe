"""JSON and JSON Lines, streamed a value at a time."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from sattl.errors import TraceError
from sattl.traces.cells import NUMBERS, brief
from sattl.traces.items import Header, Source, Start

_SHAPE = 'A trace is a list of steps, each a list of atoms or an object such as {"key": true}.'
_AHEAD = re.compile(r"\s*(?=(\[\s*[\[{])?)")  # skips spaces, and notes a list of lists or of objects
_MARGIN = 64  # an error nearer than this to the end of what was read may only mean that more is to come


class _Number(str):
    """A JSON number as it was written, so that none is too large and none is rounded."""


# An object is a tuple of its pairs, so that a key which it has twice is not lost.
_DECODER = json.JSONDecoder(parse_float=_Number, parse_int=_Number, parse_constant=_Number, object_pairs_hook=tuple)


def json_source(chunks: Iterator[str]) -> Source:
    """JSON or JSON Lines, in which a step is a list of atoms or an object, and a list of steps is a trace."""
    count, last_list = 1, 0
    last_keys: list[str] | None = None
    try:
        for number, step in _steps(read_values(chunks)):
            if number != last_list:
                yield Start(last_list := number, (("trace", str(number)),))
            if isinstance(step, tuple):
                keys: list[str] = []
                row: list[str] = []
                _flatten(step, "", keys, row)
                if keys != last_keys:
                    if keys and all(key.rpartition(".")[2].isdigit() and "." in key for key in keys):
                        raise TraceError("this has an object for each column. From pandas, save with orient='records'.")
                    yield Header(tuple(last_keys := keys), is_partial=True)
                yield row
            elif isinstance(step, list) and {str}.issuperset(map(type, step)):
                yield frozenset(step)
            else:
                raise TraceError(f"{brief(json.dumps(step))} is not a name in a list, nor a step. {_SHAPE}")
            count += 1
    except TraceError as error:
        raise TraceError(f"step {count}: {error}") from None
    except RecursionError:
        raise TraceError(f"step {count}: a value is nested too deeply") from None


def _steps(values: Iterable[tuple[int, bool, Any]]) -> Iterator[tuple[int, Any]]:
    """Each step, after the number of the list that it is in, or 0. An object with `steps` stands for that list."""
    lists, step_depth = 0, None
    for depth, is_first, value in values:
        steps = dict(value).get("steps") if isinstance(value, tuple) else None
        is_trace = isinstance(steps, list)
        step_depth = depth + is_trace if step_depth is None else step_depth
        if depth + is_trace != step_depth or step_depth > 2 or steps == []:
            raise TraceError(f"steps and traces are mixed, or a trace is empty. {_SHAPE}")
        lists += is_first or is_trace
        for step in steps if isinstance(steps, list) else [value]:
            yield lists, step


def _flatten(pairs: Iterable[tuple[str, Any]], prefix: str, keys: list[str], row: list[str]) -> None:
    """Add a key such as `info.lava`, and a cell of text, for each value at any depth."""
    for key, value in pairs:
        if type(value) is tuple:
            _flatten(value, f"{prefix}{key}.", keys, row)
            continue
        keys.append(prefix + key)
        if type(value) is not list:
            row.append("" if value is None else str(value))
        else:
            row.append(NUMBERS if set(map(type, value)) == {_Number} else json.dumps(value, ensure_ascii=False))


def read_values(chunks: Iterator[str]) -> Iterator[tuple[int, bool, Any]]:
    """Each value with its depth, and whether it is first in its list. Lists of lists or of objects are gone into."""
    text, at, more = "", 0, True  # what has been read, the place in it, and whether the file goes on
    depth, last = 0, ""  # the last token: a bracket, a comma or "value"
    while True:
        ahead: Any = _AHEAD.match(text, at)
        at = ahead.end()
        try:
            if len(text) - at < _MARGIN and more:
                raise EOFError
            if at == len(text) and not depth:
                return
            if depth and last in ("value", "]"):
                if text[at : at + 1] not in (",", "]"):
                    raise json.JSONDecodeError("Expecting ',' or ']'", text, at)
            elif not ahead[1]:
                value, at = _DECODER.raw_decode(text, at)
                yield depth, last == "[", value
                last = "value"
                continue
            last = text[at]
            depth += {"[": 1, ",": 0, "]": -1}[last]
            at += 1
        except (EOFError, json.JSONDecodeError) as error:
            if isinstance(error, json.JSONDecodeError):
                cut_short = error.pos > len(text) - _MARGIN or error.msg.startswith("Unterminated")
                if not (more and cut_short):
                    raise TraceError(f"this is not valid JSON. {error.msg}: {text[error.pos :][:20]!r}") from None
            parts = [text[at:]]
            while sum(map(len, parts)) <= 2 * len(parts[0]) and (more := bool(chunk := next(chunks, ""))):
                parts.append(chunk)
            text, at = "".join(parts), 0
