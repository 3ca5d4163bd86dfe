"""Accounts for the rows: puts each in exactly one trace, however the traces are interleaved."""

import pickle
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import count, islice

from sattl.errors import TraceError
from sattl.logic.labels import Label
from sattl.traces.cells import Time, brief, is_missing, number, time, truth
from sattl.traces.columns import Columns, Options, Role
from sattl.traces.items import Item, Start

_BATCH = 20_000  # items held in memory at once
_WHOLE = re.compile(r"(-?\d+)(\.0*)?")
_Flags = tuple[str, ...]  # the end columns that are true in a row
_YEAR_2 = -6.21e10  # a date before this was written with no year

# Whether a watched column shows another trace, given its cells in a trace's first row, the last after it, and this.
_SIGNS: dict[Role | None, Callable[[str, str, str], object]] = {
    Role.COUNTER: lambda first, last, now: last and now == first != last and number(now) in (0, 1),
    Role.ROW_ID: lambda first, last, now: last and len({first, last, now}) == 2,  # neither constant nor unique
    Role.MAYBE_START: lambda first, last, now: truth(now) and truth(last or "0") is not None,
    Role.MAYBE_RUN: lambda first, last, now: now.strip() not in (first.strip(), ""),
    Role.MAYBE_CASE: lambda first, last, now: now.strip() not in (first.strip(), ""),
}


@dataclass(slots=True)
class _Stream:
    """The rows that agree in the episode columns: one trace, or several in a row."""

    order: int = 0  # of its present trace
    traces: int = 0
    time: Time | None = None
    ending: _Flags = ()  # of its last row
    label: Label | None = None  # of that row
    maybe_end: str | None = None  # a column that was true there, and may mean an ending
    watched: dict[str, tuple[str, str]] | None = None  # each watched column's first cell in the trace, and its last


class Episodes:
    """Says which trace each row belongs to, and refuses rows that may belong to another."""

    def __init__(self, options: Options) -> None:
        self._trusts_ends = bool(options.done)
        self._streams: dict[str, _Stream] = {}
        self._stream = _Stream()
        self._written: Sequence[str] | None = None  # the episode cells of the last row
        self._list: tuple[tuple[str, str], ...] = ()  # the name of the list that the rows are in
        self._orders = count()  # of the traces, as they begin
        self._gone_back = [False, False]  # under each reading of the dates
        # The evidence that `finish` weighs:
        self._resumed: str | None = None  # an episode column whose name came back, with nothing to say why
        self._surplus = 0  # rows that stayed in their trace, less those that turned to another
        self._repeats: Counter[str] = Counter()  # end columns that stayed true, for a trace of one row
        self._long_traces = 0  # that a flag ended after more than one row
        self._overrun: str | None = None  # an end column after which a named episode went on

    def begin_list(self, start: Start) -> Start:
        """The next steps are in another list of JSON or trace of XES. It is one trace unless its rows say more."""
        self._list = start.name
        self._streams.clear()
        return start._replace(order=next(self._orders))

    def place(self, columns: Columns, row: list[str], label: Label) -> Start | None:
        """The row's trace, if that is not the trace of the row before."""
        stream, is_moved = self._stream, False
        if (written := columns.pick_episode(row)) != self._written or not self._streams:
            self._switch(columns, written)
            stream, is_moved = self._stream, stream is not self._stream
        now = time(row[columns.clock[0]], columns.names[columns.clock[0]]) if columns.clock else None
        if columns.clock and not now and not label and Role.ACTIVITY in columns.roles:
            raise TraceError("the row has neither an activity nor a time. Remove rows that are no steps.")
        ending: _Flags = ()
        for index in columns.ends:
            if (value := truth(row[index])) is None and not columns.is_named and not is_missing(row[index]):
                raise _unclear_ending(columns.names[index], f"has {brief(row[index])}, which is no truth value")
            ending += (columns.names[index],) if value else ()
        is_new = not stream.traces or (stream.ending and self._has_ended(columns, is_moved, now, ending, label))
        if is_new:
            is_moved = True
            stream.order = next(self._orders)
            stream.time = stream.watched = stream.maybe_end = None
            stream.traces += 1
        elif stream.maybe_end:
            raise _unclear_ending(stream.maybe_end, "may have ended a trace in the row before")
        elif is_moved and not columns.may_interleave:
            self._resumed = columns.names[columns.episode[0]]
        elif ending:
            self._long_traces += 1
        if now:
            if stream.time and (now[0] < stream.time[0] or now[1] < stream.time[1]):
                self._go_back(columns.names[columns.clock[0]], row[columns.clock[0]], stream.time, now)
            stream.time = now
        if columns.watched:
            _watch(columns, row, stream, bool(is_new))
        stream.ending, stream.label = ending, label
        self._surplus += -1 if is_moved else 1
        if not is_moved:
            return None
        parts = [(columns.names[index], row[index].strip()) for index in columns.episode] or [*self._list]
        if stream.traces > 1 or (columns.ends and not columns.is_named):
            parts.append(("part" if columns.is_named else "episode", str(stream.traces)))
        return Start(stream.order, tuple(parts))

    def finish(self) -> None:
        """Refuse what only the whole file shows to be unclear."""
        if self._resumed and self._surplus >= 0:
            raise TraceError(
                f"the column {brief(self._resumed)} comes back to earlier episodes in blocks, as if two logs were "
                "joined. Give each log a file, or name the column with --episode if its traces are interleaved."
            )
        if self._long_traces and self._repeats.total() >= max(self._long_traces, 2):
            raise _unclear_ending(self._repeats.most_common()[0][0], "mostly stays true for several rows")
        # Where several episodes stop with no flag, the flags are not what ends them.
        if self._overrun and sum(not stream.ending for stream in self._streams.values()) < 2:
            raise _unclear_ending(self._overrun, "is true before its episode's last row, as if two logs were joined")

    def _has_ended(self, columns: Columns, is_moved: bool, now: Time | None, ending: _Flags, label: Label) -> bool:
        """Whether the flag in the stream's last row ended its trace. `is_moved`: other streams' rows came between."""
        stream = self._stream
        elapsed = now[0] - stream.time[0] if now and stream.time else None
        if self._trusts_ends or (elapsed is not None and elapsed < 0) or (elapsed == 0 and not columns.is_named):
            return True
        if not columns.is_named:
            if set(stream.ending) < set(ending):
                raise _unclear_ending(stream.ending[0], f"stays true until {brief(ending[-1])} is")
            self._repeats[stream.ending[0]] += stream.ending == ending
            return True
        is_padding = ending and label == stream.label
        if elapsed != 1 and not is_moved and not is_padding:
            self._overrun = stream.ending[0]
        return is_moved and elapsed != 1

    def _switch(self, columns: Columns, written: Sequence[str]) -> None:
        """Turn to the stream that these episode cells name."""
        if self._written is not None and len(written) != len(self._written):
            raise TraceError("only some of the steps say which episode they belong to. Give each the same keys.")
        names = [columns.names[index] for index in columns.episode]
        key = "\0".join(map(_identifier, names, map(str.strip, written), self._written or written))
        self._written = written
        self._stream = self._streams.get(key) or self._streams.setdefault(key, _Stream())

    def _go_back(self, column: str, cell: str, last: Time, now: Time) -> None:
        """Rows are out of order once they have gone back under each reading. Times of day may pass midnight."""
        if now[0] < _YEAR_2 and last[0] - now[0] > 12 * 3600:
            return
        self._gone_back = [gone or new < old for gone, new, old in zip(self._gone_back, now, last, strict=True)]
        if all(self._gone_back):
            raise TraceError(
                f"{brief(column)} goes back, to {brief(cell)}. Sort the rows, or name the column that tells traces "
                "apart with --episode. To take the rows as they come, pass --time ''."
            )


def _watch(columns: Columns, row: list[str], stream: _Stream, is_first: bool) -> None:
    """Refuse a row that a watched column sets apart from its trace, and note one after which the trace may end."""
    seen = stream.watched = stream.watched or {}
    for index in columns.watched:
        column, now = columns.names[index], row[index]
        first, last = seen.get(column) or (now, "")
        seen[column] = first, "" if is_first else now
        if (sign := _SIGNS.get(columns.roles[index])) is None:
            stream.maybe_end = column if truth(now) else stream.maybe_end
        elif not is_first and sign(first, last, now):
            raise TraceError(
                f"the column {brief(column)} suggests that another trace begins here. Name each column that tells "
                f"traces apart with --episode or --done, or pass --ignore {brief(column)}."
            )


def _unclear_ending(column: str, sign: str) -> TraceError:
    fix = "Name the columns that always end a trace with --done, or pass --done '' if none does."
    return TraceError(f"the column {brief(column)} {sign}. {fix}")


def _identifier(column: str, cell: str, before: str) -> str:
    """1 and 1.0 are one episode. NA is a name among names, and a gap among numbers."""
    whole = _WHOLE.fullmatch(cell)
    if not cell or (is_missing(cell) and _WHOLE.fullmatch(before)) or (whole and is_missing(before)):
        gap = brief(before if whole else cell)
        raise TraceError(f"the column {brief(column)} has no value, only {gap}. Fill it in on every row.")
    return whole[1] if whole else cell


def gathered(items: Iterator[Item]) -> Iterator[Item]:
    """Each trace in one piece. Any may go on in the last row, so all wait in a private temporary file until then."""
    import sqlite3

    with closing(sqlite3.connect("")) as store:
        store.execute("CREATE TABLE pieces (trace, batch, piece, PRIMARY KEY (trace, batch)) WITHOUT ROWID")
        start = Start(-1, ())
        for serial, batch in enumerate(iter(lambda: list(islice(items, _BATCH)), [])):
            steps: list[Item] = []
            pieces = {start.order: (start.name, steps)}
            for item in batch:
                if type(item) is Start:
                    start = item
                    steps = pieces.setdefault(start.order, (start.name, []))[1]
                else:
                    steps.append(item)
            rows = [(order, serial, pickle.dumps(piece)) for order, piece in pieces.items() if piece[1]]
            store.executemany("INSERT INTO pieces VALUES (?, ?, ?)", rows)
        last = None
        for order, piece in store.execute("SELECT trace, piece FROM pieces ORDER BY trace, batch"):
            name, steps = pickle.loads(piece)
            if order != last:
                yield Start(last := order, name)
            yield from steps
