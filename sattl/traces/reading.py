"""Opens a trace file in whichever format it has."""

import io
import re
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

from sattl.errors import TraceError
from sattl.files import open_text
from sattl.traces.cells import EVENT_COLUMNS, Item, Names, column_key
from sattl.traces.header import find_header
from sattl.traces.json_stream import read_json_trace
from sattl.traces.table import read_table
from sattl.traces.text import read_text_trace

FORMATS = ("text", "json", "jsonl", "csv")
_SUFFIXES = {".json": "json", ".jsonl": "jsonl", ".ndjson": "jsonl", ".csv": "csv", ".tsv": "csv"}
_JSON_START = re.compile(r'\s*(\{\}\s*)*(\[\s*[\[\]{"]|\{\s*"(?:[^"\\]|\\.)*"\s*:)')
_FLAT_LIST = re.compile(r'\s*\[\s*("(?:[^"\\]|\\.)*")?\s*(,[^\[\]{}]*)?\]\s*')
_CHUNK, _SAMPLE_LINES = 1 << 16, 60


def read_file(path: str, names: Names, kind: str | None = None, column: str | None = None) -> Iterator[Item]:
    """The format is `kind`, or else what the suffix says, or else what the content shows."""
    with open_text(path) as file:
        yield from read_stream(file, names, kind or _SUFFIXES.get(Path(path).suffix.lower()), column)


def read_stream(file: TextIO, names: Names, kind: str | None, column: str | None) -> Iterator[Item]:
    start = file.read(_CHUNK)
    if not start.strip() and len(start) < _CHUNK:
        return
    if kind in ("json", None) and (flat := _FLAT_LIST.fullmatch(start)):
        if not flat[1]:
            return
        if flat[2]:
            raise TraceError('a flat list could be one step or several. Give each step a list: [["a"], ["b"]].')
    if kind in ("json", "jsonl") or (kind is None and _JSON_START.match(start)):
        yield from read_json_trace(chain([start], iter(partial(file.read, _CHUNK), "")), names, column)
        return
    lines = chain(io.StringIO(start + file.readline()), file)
    sample = list(islice(lines, _SAMPLE_LINES))
    lines = chain(sample, lines)
    if kind != "text" and any(line.strip(' \t\n,;|"') for line in sample):
        header = find_header(sample, names.atoms, column)
        first = next(index for index, line in enumerate(sample) if line.strip())
        if kind == "csv":
            headerless = len(header.columns) == 1 and not header.certainty and _is_step(sample[first], names)
        else:
            events = any(column_key(name) in EVENT_COLUMNS and name not in names.atoms for name in header.columns)
            headerless = header.certainty < 2 and not (header.certainty and (events or column))
        if not headerless or column:
            yield from read_table(lines, header, sample, names, column)
            return
    if column:
        raise TraceError("--column is for tables and JSON objects, and this is text")
    yield from read_text_trace(lines, names)


def _is_step(line: str, names: Names) -> bool:
    return line.strip().strip('"') in names.atoms or line.lstrip().startswith("{")
