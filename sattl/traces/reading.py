"""Opens a trace file in whichever format it has."""

import csv
import io
import re
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

from sattl.errors import TraceError
from sattl.files import open_text
from sattl.traces.columns import Options
from sattl.traces.header import Header, any_header, evident_header
from sattl.traces.items import Item
from sattl.traces.json_traces import read_json_trace
from sattl.traces.names import Names
from sattl.traces.table import read_table
from sattl.traces.text import read_text_trace

FORMATS = ("text", "json", "jsonl", "csv")
_SUFFIXES = {".json": "json", ".jsonl": "jsonl", ".ndjson": "jsonl", ".csv": "csv", ".tsv": "csv"}
_JSON_START = re.compile(r'\s*(\{\}\s*)*(\[\s*[\[\]{"]|\{\s*"(?:[^"\\]|\\.)*"\s*:)')
_FLAT_LIST = re.compile(r'\s*\[\s*("(?:[^"\\]|\\.)*")?\s*(,[^\[\]{}]*)?\]\s*')
_XML_START = re.compile(r"\s*<(\?xml|log\b)")
_CHUNK, _SAMPLE_LINES, _LONGEST_CELL = 1 << 16, 60, 2**31 - 1


def read_file(path: str, names: Names, kind: str | None, options: Options) -> Iterator[Item]:
    """The format is `kind`, or else what the suffix says, or else what the content shows."""
    csv.field_size_limit(_LONGEST_CELL)
    with open_text(path, errors="surrogateescape") as file:  # a bad byte matters only in a name
        yield from _reader(file, names, kind or _SUFFIXES.get(Path(path).suffix.lower()), options)


def _reader(file: TextIO, names: Names, kind: str | None, options: Options) -> Iterator[Item]:
    start = file.read(_CHUNK)
    if not start.strip() and len(start) < _CHUNK:
        return iter(())
    if _XML_START.match(start):
        raise TraceError(
            "this is XML, such as an XES log, which is not read. Export it as CSV; with pm4py, "
            "pm4py.convert_to_dataframe(pm4py.read_xes('log.xes')).to_csv('log.csv') does that."
        )
    if kind in ("json", None) and (flat := _FLAT_LIST.fullmatch(start)):
        if not flat[1]:
            return iter(())
        if flat[2]:
            raise TraceError('a flat list could be one step or several. Give each step a list: [["a"], ["b"]].')
    if kind in ("json", "jsonl") or (kind is None and _JSON_START.match(start)):
        return read_json_trace(chain([start], iter(partial(file.read, _CHUNK), "")), names, options)
    lines = chain(io.StringIO(start + file.readline()), file)
    sample = list(islice(lines, _SAMPLE_LINES))
    if kind != "text" and (header := _header(sample, names, kind == "csv", options)):
        return read_table(chain(sample, lines), header, names, options)
    if options.named:
        raise TraceError("options that name columns are for tables and JSON objects, and this is text")
    return read_text_trace(chain(sample, lines), names)


def _header(sample: list[str], names: Names, is_csv: bool, options: Options) -> Header | None:
    """A CSV file needs no header if it is one column, which begins with a step."""
    if header := evident_header(sample, names.atoms, options):
        return header
    header = any_header(sample) if is_csv or options.named else None
    if header and len(header.columns) == 1 and not options.named:
        first = next(filter(None, map(str.strip, sample)))
        return None if first.strip('"') in names.atoms or first.startswith("{") else header
    return header
