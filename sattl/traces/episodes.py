"""Sorts rows into traces, however the traces are interleaved."""

import marshal
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from typing import Any

from sattl.errors import TraceError
from sattl.logic.labels import Label
from sattl.traces.cells import brief, is_missing, truth
from sattl.traces.clock import BEFORE_ALL, Clock, Time
from sattl.traces.columns import Columns, Options, Purpose, purpose_of
from sattl.traces.items import Item, Start
from sattl.traces.names import Names

_BATCH = 20_000  # items held in memory at once
_IDENTIFYING = re.compile(
    r"(^|[\W_])(?i:id|index|idx|number|no|nr|case|episode|seed|worker|rank)$|[a-z](ID|Id|Index|Number|No)$"
)
_WHOLE = re.compile(r"(-?\d+)(\.0*)?")


@dataclass(slots=True)
class _Stream:
    """The rows that agree in the episode columns."""

    order: int = -1  # of its present trace, or -1 between traces
    traces: int = 0
    time: Time = BEFORE_ALL


class Timeline:
    """Says which trace each row belongs to, and refuses rows that are out of order."""

    def __init__(self, names: Names) -> None:
        self._names, self._clock, self._streams = names, Clock(names), dict[str, _Stream]()
        self._written: list[str] | None = None
        self._stream, self._traces = _Stream(), 0
        self._is_interleaved = False

    def place(self, columns: Columns, row: Sequence[str]) -> Start | None:
        """The row's trace, if it is not that of the row before."""
        written, stream, start = [row[index] for index in columns.episode], self._stream, None
        if written != self._written or stream.order < 0:
            start = self._switch(columns, written)
            stream = self._stream
        for index in columns.clock:
            stream.time = self._clock.tick(columns.names[index], row[index], stream.time)
        for index in columns.ends:
            if row[index] not in ("0", "False", "false") and _is_set(columns.names[index], row[index]):
                stream.order, stream.time = -1, BEFORE_ALL
        return start

    def warn_of_merging(self, columns: Columns, options: Options, is_log: bool, used: Collection[int | None]) -> None:
        """Where rows were put together that some other column might tell apart. In a log of events, any might."""
        is_whole = not columns.episode and not columns.ends
        if options.episode or options.done or (columns.episode and not self._is_interleaved):
            return
        unused = [columns.names[index] for index in columns.unused if index not in used]
        suspects = [*filter(_IDENTIFYING.search, unused), *unused * (is_log and is_whole)]
        if suspects:
            hint = f"If {brief(suspects[0])} tells traces apart, name it with --episode"
            self._names.warn("merging", f"rows were read as one trace. {hint}; if nothing does, pass --episode ''.")
        elif is_whole and (ends := [name for name in columns.names if purpose_of(name) is Purpose.END]):
            hint = f"If {brief(ends[0])} ends episodes, name it with --done"
            self._names.warn("merging", f"the file was read as one trace. {hint}; if nothing does, pass --done ''.")

    def _switch(self, columns: Columns, written: list[str]) -> Start | None:
        name = [(columns.names[index], cell.strip()) for index, cell in zip(columns.episode, written, strict=True)]
        if self._written is not None and len(written) != len(self._written):
            raise TraceError("only some of the steps say which episode they belong to. Give each the same keys.")
        key = "\0".join(map(_identifier, name, self._written or written))
        before, self._written = self._stream, written
        stream = self._stream = self._streams.setdefault(key, _Stream())
        if stream.order < 0:
            stream.order, stream.traces, self._traces = self._traces, stream.traces + 1, self._traces + 1
        elif stream is before:
            return None
        else:
            self._is_interleaved = True
        numbered = [("episode", str(stream.traces))] if columns.ends or stream.traces > 1 else []
        return Start(stream.order, (*name, *numbered))


def _is_set(column: str, cell: str) -> bool:
    if (value := truth(cell.strip() or "0")) is None:
        raise TraceError(f"the column {brief(column)} has {brief(cell)}. Write 0 or 1, or pass --done '' to ignore it.")
    return value


def _identifier(named: tuple[str, str], before: str) -> str:
    """1 and 1.0 are one episode. NA is a name among names, and a gap among numbers."""
    (column, cell), before = named, before.strip()
    whole = _WHOLE.fullmatch(cell)
    if not cell or (is_missing(cell) and _WHOLE.fullmatch(before)) or (whole and is_missing(before)):
        gap = brief(before if whole else cell)
        raise TraceError(f"the column {brief(column)} has no value, only {gap}. Fill it in on every row.")
    return whole[1] if whole else cell


def gathered(items: Iterator[Item]) -> Iterator[Item]:
    """Each trace in one piece. Any may go on in the last row, so all wait in a temporary file until then."""
    import sqlite3

    with closing(sqlite3.connect("")) as store:
        store.execute("CREATE TABLE pieces (trace, batch, piece, PRIMARY KEY (trace, batch)) WITHOUT ROWID")
        start, number = Start(-1, ()), 0
        while batch := list(islice(items, _BATCH)):
            pieces: dict[int, tuple[Any, list[Label]]] = {start.order: (start.name, steps := [])}
            for item in batch:
                if isinstance(item, frozenset):
                    steps.append(item)
                elif isinstance(item, Start):
                    start, steps = item, pieces.setdefault(item.order, (item.name, []))[1]
            rows = [(order, number, marshal.dumps(piece)) for order, piece in pieces.items() if piece[1]]
            store.executemany("INSERT INTO pieces VALUES (?, ?, ?)", rows)
            number += 1
        last = -1
        for order, piece in store.execute("SELECT trace, piece FROM pieces ORDER BY trace, batch"):
            name, steps = marshal.loads(piece)
            if order != last:
                yield Start(last := order, name)
            yield from steps
