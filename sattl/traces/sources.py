"""The formats of trace files. Each is a *source*: a generator of headers, rows of text, and steps that need no header.

A source knows only its syntax, and adds the line or step to any error that is thrown into it. What the columns mean is
for `reading.Reader` to say, by the same rules for all.
"""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from sattl.errors import TraceError
from sattl.traces.atoms import Atoms, parse_steps
from sattl.traces.cells import brief, truth
from sattl.traces.columns import STRUCTURAL, Options, Role, role_of
from sattl.traces.items import BLANK, Header, Item, Source, Start
from sattl.traces.labels import bindings_of

FORMATS = ("text", "json", "jsonl", "csv")
_SUFFIXES = {".json": "json", ".jsonl": "jsonl", ".ndjson": "jsonl", ".csv": "csv", ".tsv": "csv"}
_JSON_START = re.compile(r'\s*(\{\}\s*)*(\[\s*[\[\]{"]|\{\s*"(?:[^"\\]|\\.)*"\s*:)')
_FLAT_LIST = re.compile(r'\s*\[\s*("(?:[^"\\]|\\.)*")?\s*(,[^\[\]{}]*)?\]\s*')
_CHUNK = 1 << 16
_SEPARATORS = ",;\t|"
_SAMPLE_LINES = 60
_LONGEST_CELL = 2**31 - 1
_SHAPE = 'A trace is a list of steps, each a list of atoms or an object such as {"key": true}.'
_AHEAD = re.compile(r"\s*(?=(\[\s*[\[{])?)")  # skips spaces, and notes a list of lists or of objects
_MARGIN = 64  # an error nearer than this to the end of what was read may only mean that more is to come


def source_of(file: TextIO, path: str, kind: str | None, atoms: Atoms, options: Options) -> Source:
    """The source for a file of one of the `FORMATS` or, if `kind` is None, of the one that its suffix or text shows."""
    kind = kind or _SUFFIXES.get(Path(path).suffix.lower())
    start = file.read(_CHUNK)
    if "\0" in start[:512]:
        raise TraceError("this is not a text file. Save it as CSV, JSON or plain text.")
    if re.match(r"\s*<(\?xml|log\b)", start):
        raise TraceError("this is XML, such as an XES log, which is not read. Export it as CSV.")
    flat = _FLAT_LIST.fullmatch(start) if kind in ("json", None) else None
    if (not start.strip() and len(start) < _CHUNK) or (flat and not flat[1]):
        return _json_source(iter(()))  # which has no steps
    if flat and flat[2]:
        raise TraceError('a flat list could be one step or several. Give each step a list: [["a"], ["b"]].')
    if kind in ("json", "jsonl") or (kind is None and _JSON_START.match(start)):
        return _json_source(chain([start], iter(partial(file.read, _CHUNK), "")))
    lines = chain(io.StringIO(start + file.readline()), file)
    sample = list(islice(lines, _SAMPLE_LINES))
    header = None if kind == "text" else _find_header(sample, atoms, options, kind == "csv" or bool(options.columns))
    options.require_columns(header.cells if header else ())
    return _csv_source(chain(sample, lines), header) if header else text_source(chain(sample, lines), atoms)


def text_source(lines: Iterable[str], atoms: Atoms) -> Source:
    """The steps of each line. One with no step is a comment, or else blank."""
    steps_of: Callable[[str], Sequence[Item]] = lru_cache(maxsize=4096)(partial(parse_steps, atoms=atoms))
    try:
        for number, line in enumerate(lines, 1):  # noqa: B007
            for step in steps_of(line) or ([] if "#" in line else [BLANK]):  # noqa: UP028 - `yield from` is slower
                yield step
    except TraceError as error:
        raise TraceError(f"line {number}: {error}") from None


class _Candidate(NamedTuple):
    """A line as one separator splits it."""

    separator: str
    line: int  # from 0
    cells: list[str]
    below: list[str]  # those of the next line that is not blank, with as many more as it takes to be as wide


def _csv_source(lines: Iterable[str], header: _Candidate) -> Source:
    """The header, and each row below it with as many cells."""
    width = len(header.cells)
    lines = islice(lines if width > 1 else map(str.strip, lines), header.line + 1, None)
    lines = chain(lines, ["\n"])  # only a quote that is never closed swallows this
    rows = csv.reader(lines, delimiter=header.separator, skipinitialspace=True)
    yield Header(tuple(header.cells))
    try:
        for row in rows:
            if len(row) == width and (row[0].strip() or "".join(row).strip() or row == [""]):  # one empty cell is ""
                yield row
            elif not "".join(row).strip():
                yield from [BLANK] if width == 1 else []
            elif width == 1:
                yield [", ".join(row)]
            elif "".join(row[width:]).strip():
                raise TraceError(f"the row has more cells than the header's {width}. Put a list of atoms in quotes.")
            else:
                yield (row + [""] * width)[:width]
    except (TraceError, csv.Error) as error:
        raise TraceError(f"line {header.line + 1 + rows.line_num}: {error}") from None
    if row:
        raise TraceError(f"a quote is never closed, in the row that begins {brief(header.separator.join(row))}")


def _find_header(sample: list[str], atoms: Atoms, options: Options, is_table: bool) -> _Candidate | None:
    """The header among a file's first lines, or None if they are text. `is_table`: the suffix or an option says so."""

    def heads_steps(cell: str, below: str) -> bool:
        if cell in options.columns or role_of(cell) in (Role.ACTIVITY, Role.EVENTS):
            return cell in options.columns or not atoms.find(cell) or truth(below) is not None
        return any(comparison or truth(below) is not None for comparison in bindings_of(cell, atoms).values())

    csv.field_size_limit(_LONGEST_CELL)
    rows = list(_candidates(sample))
    header = _widest([row for row in rows if any(map(heads_steps, row.cells, row.below))])
    if not header and is_table and rows:
        known = [row for row in rows if any(role_of(cell) in STRUCTURAL for cell in row.cells)]
        header = _widest(known or rows)
        if header and len(header.cells) == 1 and (atoms.find(rows[0].cells[0]) or rows[0].cells[0].startswith("{")):
            return None  # one column, which begins with a step
    for row in rows:
        if header and row.separator == header.separator and row.line < header.line:
            cells = [cell for cell in row.cells if cell]
            if any(map(atoms.find, cells)) or (len(cells) > 1 and set(cells) <= set(header.cells)):
                raise TraceError(
                    f"line {row.line + 1} may belong to a trace, but line {header.line + 1} looks like the header. "
                    "Give each log a file, or delete what stands above the header, or pass --format text."
                )
    return header


def _widest(rows: list[_Candidate]) -> _Candidate | None:
    """The first of the widest. A lone cell right above another of the rows is a title."""
    starts = {row.cells[0] for row in rows if row.cells[0] and role_of(row.cells[0])}
    untitled = [row for row in rows if sum(map(bool, row.cells)) > 1 or row.below[0] not in starts]
    return max(untitled or rows, key=lambda row: (sum(map(bool, row.cells)), -row.line), default=None)


def _candidates(sample: list[str]) -> Iterator[_Candidate]:
    declared = re.fullmatch(r'"?sep=([^"\s\w]|\t)"?\s*', sample[0])
    for separator in declared[1] if declared else _SEPARATORS:
        split = (next(csv.reader([text], delimiter=separator, skipinitialspace=True), []) for text in sample)
        rows = [(line, [cell.strip() for cell in cells]) for line, cells in enumerate(split) if "".join(cells).strip()]
        for (line, cells), (_, below) in zip(rows, [*rows[1:], (0, [])], strict=False):
            if line or not declared:
                yield _Candidate(separator, line, cells, below + [""] * len(cells))


class _Number(str):
    """A JSON number as it was written, so that none is too large and none is rounded."""


# An object is a tuple of its pairs, so that a key which it has twice is not lost.
_DECODER = json.JSONDecoder(parse_float=_Number, parse_int=_Number, parse_constant=_Number, object_pairs_hook=tuple)


def _json_source(chunks: Iterator[str]) -> Source:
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
            row.append("[...]" if set(map(type, value)) == {_Number} else json.dumps(value, ensure_ascii=False))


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
