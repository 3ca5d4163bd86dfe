"""XES (IEEE 1849), the XML format of process mining's event logs.

Each event is a row, with a column for each of its attributes, and one such as `case:amount` for each of its trace's.
The parser builds no tree. It refuses a document type, which is where entities are declared, so it expands none.
"""

from functools import partial
from itertools import chain
from typing import IO, NoReturn
from xml.parsers import expat

from sattl.errors import TraceError
from sattl.traces.cells import brief
from sattl.traces.items import Header, Source, Start

_CHUNK = 1 << 16
_NAME = "concept:name"
_TIME = "time:timestamp"

Attributes = list[tuple[str, str]]  # keys and values


def xes_source(file: IO[bytes]) -> Source:
    """The start of each trace, and the rows of its events in the order in which they are written."""
    log = _Log()
    line = 1
    try:
        for chunk in chain(iter(partial(file.read, _CHUNK), b""), [b""]):
            for line, item in log.parse(chunk):  # noqa: B007
                yield item
    except TraceError as error:
        raise TraceError(f"line {log.faulty_line or line}: {error}") from None


class _Log:
    """Follows the parser through a log.

    Attributes:
        faulty_line: that on which the parser stopped, if it did.
    """

    def __init__(self) -> None:
        self._parser = expat.ParserCreate(namespace_separator=" ")
        self._parser.StartElementHandler = self._open
        self._parser.EndElementHandler = self._close
        self._parser.StartDoctypeDeclHandler = _refuse_document_type
        self.faulty_line = 0
        self._found: list[tuple[int, Header | Start | list[str]]] = []
        # Each open element's tag, and the prefix of the keys within it. With None, what is within it is not read.
        self._path: list[tuple[str, str | None]] = []
        self._traces = 0
        self._case: Attributes = []
        self._event: Attributes | None = None  # of the present trace's latest event
        self._keys: tuple[str, ...] | None = None

    def parse(self, chunk: bytes) -> list[tuple[int, Header | Start | list[str]]]:
        """The items that a chunk completes, each after its line. An empty chunk ends the file."""
        self._found = []
        try:
            self._parser.Parse(chunk, not chunk)
        except (expat.ExpatError, ValueError, LookupError) as error:
            self.faulty_line = self._parser.CurrentLineNumber
            if isinstance(error, TraceError):
                raise
            cause = expat.ErrorString(error.code) if isinstance(error, expat.ExpatError) else error
            raise TraceError(f"this is not valid XML: {cause}. Export the log again, in UTF-8.") from None
        return self._found

    def _open(self, name: str, fields: dict[str, str]) -> None:
        tag = name.rpartition(" ")[2]
        parent, prefix = self._path[-1] if self._path else ("", None)
        if not parent and tag != "log":
            raise TraceError(f"this is XML, but no XES log: it begins with {brief(tag)}. Export it as XES or CSV.")
        if tag == "event":
            if parent != "trace":
                raise TraceError("this event is in no trace. Put each event in the trace of its case.")
            if self._event is None:
                self._start_trace(is_empty=False)
            self._event = []
            prefix = ""
        elif tag == "trace":
            if parent != "log":
                raise TraceError("this trace is within another element. Put each trace directly in the log.")
            self._traces += 1
            self._case = []
            self._event = None
            prefix = "case:"
        elif prefix is not None and "key" in fields:
            prefix = self._add(parent, prefix + fields["key"], fields.get("value"))
        self._path.append((tag, prefix))

    def _add(self, parent: str, key: str, value: str | None) -> str | None:
        """Note an attribute, and give the prefix of those within it. Those within a value only describe that."""
        if parent == "trace" and self._event is not None:
            raise TraceError(f"the attribute {brief(key)} follows its trace's events. Move it before them.")
        if value is None:
            return f"{key}."
        (self._case if self._event is None else self._event).append((key, value))
        return None

    def _close(self, name: str) -> None:
        tag, _ = self._path.pop()
        if tag == "trace" and self._event is None:
            self._start_trace(is_empty=True)
        elif tag == "event" and self._event is not None:
            attributes = sorted(self._event, key=_place) + self._case
            keys = tuple([key for key, _ in attributes])
            if keys != self._keys:
                self._keys = keys
                self._note(Header(keys, is_partial=True, is_in_case=True))
            self._note([value for _, value in attributes])

    def _start_trace(self, is_empty: bool) -> None:
        name = dict(self._case).get(f"case:{_NAME}")
        self._note(Start(self._traces, (("case", name) if name else ("trace", str(self._traces)),), is_empty))

    def _note(self, item: Header | Start | list[str]) -> None:
        self._found.append((self._parser.CurrentLineNumber, item))


def _place(attribute: tuple[str, str]) -> tuple[bool, str]:
    """Attributes have no order. So that the standard time is the one that counts, it is put first."""
    return attribute[0] != _TIME, attribute[0]


def _refuse_document_type(*declaration: object) -> NoReturn:
    raise TraceError("an XES log has no DOCTYPE, and its entities are not expanded. Remove it.")
