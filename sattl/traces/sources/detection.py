"""Opens a log, and finds its format: by the user's word, or else by its suffix, or else by its content."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TextIO

from sattl.errors import TraceError
from sattl.files import as_text, open_bytes
from sattl.traces.atoms import Atoms
from sattl.traces.columns import Options
from sattl.traces.items import Source
from sattl.traces.sources.arrow import parquet_source
from sattl.traces.sources.json_steps import json_source
from sattl.traces.sources.text import lines_source
from sattl.traces.sources.xes import xes_source

FORMATS = ("text", "json", "jsonl", "csv", "parquet", "xes")
_SUFFIXES = {
    ".json": "json",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".csv": "csv",
    ".tsv": "csv",
    ".parquet": "parquet",
    ".xes": "xes",
}
_GZIP_START = b"\x1f\x8b"
_PARQUET_START = b"PAR1\x15"  # with the first byte of a page's header, which no text has
_XML_START = re.compile(rb"[\s\xef\xbb\xbf\xfe\xff]*<(\?xml|!|log\b)")  # after any byte-order mark
_JSON_START = re.compile(r'\s*(\{\}\s*)*(\[\s*[\[\]{"]|\{\s*"(?:[^"\\]|\\.)*"\s*:)')
_FLAT_LIST = re.compile(r'\s*\[\s*("(?:[^"\\]|\\.)*")?\s*(,[^\[\]{}]*)?\]\s*')
_CHUNK = 1 << 16


@contextmanager
def open_source(path: str, kind: str | None, atoms: Atoms, options: Options) -> Iterator[Source]:
    """The source for a file, gzipped or not. `kind` is one of the `FORMATS`, if the user has named one."""
    kind = kind or _SUFFIXES.get(Path(path.lower().removesuffix(".gz")).suffix)
    with open_bytes(path) as stored, _unzipped(stored) as file:
        start = file.peek(64)[:256]
        if kind == "parquet" or start.startswith(_PARQUET_START):
            yield parquet_source(file, is_on_disk=file is stored and file.seekable())
        elif kind == "xes" or _XML_START.match(start.replace(b"\0", b"")):
            yield xes_source(file)
        else:
            with as_text(file, errors="surrogateescape") as text:  # a bad byte matters only in a name
                yield _source_of_text(text, kind, atoms, options)


@contextmanager
def _unzipped(file: io.BufferedReader) -> Iterator[io.BufferedReader]:
    """What a gzipped file holds. Any other file is given as it is."""
    if not file.peek(2).startswith(_GZIP_START):
        yield file
        return
    try:
        yield io.BufferedReader(gzip.GzipFile(fileobj=file))
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise TraceError("this gzipped file is damaged or cut short. Copy or compress it again.") from None


def _source_of_text(file: TextIO, kind: str | None, atoms: Atoms, options: Options) -> Source:
    start = file.read(_CHUNK)
    if "\0" in start[:512]:
        raise TraceError("this is not a text file, nor Parquet. Save it as one of those, or as XES.")
    flat = _FLAT_LIST.fullmatch(start) if kind in ("json", None) else None
    if (not start.strip() and len(start) < _CHUNK) or (flat and not flat[1]):
        return json_source(iter(()))  # which has no steps
    if flat and flat[2]:
        raise TraceError('a flat list could be one step or several. Give each step a list: [["a"], ["b"]].')
    if kind in ("json", "jsonl") or (kind is None and _JSON_START.match(start)):
        return json_source(chain([start], iter(partial(file.read, _CHUNK), "")))
    return lines_source(chain(io.StringIO(start + file.readline()), file), kind, atoms, options)
