"""Traces as CSV or TSV: a step per row, with a column per atom or one column of event names."""

import csv
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice

from sattl.errors import TraceError, suggestion
from sattl.logic.labels import Label
from sattl.traces.cells import brief, truth
from sattl.traces.columns import Columns, Options
from sattl.traces.episodes import Timeline, gathered
from sattl.traces.header import Header
from sattl.traces.items import Item, Mark
from sattl.traces.names import Names
from sattl.traces.rows import compared_column, label_reader, tests_of


def read_table(lines: Iterable[str], header: Header, names: Names, options: Options) -> Iterator[Item]:
    columns, timeline = Columns(header.columns, header.below, names.atoms, options), Timeline(names)
    columns.require(options.named)
    events = _event_column(header, columns, names.atoms, options)
    tests = tests_of(columns, names.atoms, events, options)
    for atom in sorted(names.atoms.difference(tests)):
        others, column = [header.columns[index] for index in columns.unused], compared_column(atom)
        if events is None or (column and column.casefold() in map(str.casefold, others)):
            hint = suggestion(column or atom, others) if others else "Add one, with 0 where it is false."
            raise TraceError(f"the table has no column for the atom {atom!r}. {hint}")
        if column:
            names.warn(atom, f"there is no column {column!r}, so {atom!r} is taken for the name of an event.")
    read = label_reader(columns, tests, events, names, options)
    items = _read_rows(lines, header, columns, timeline, read, events is not None)
    yield from gathered(items) if columns.episode else items
    timeline.warn_of_merging(
        columns, options, is_log=events is not None, used={events, *(t.column for t in tests.values())}
    )


def _read_rows(
    lines: Iterable[str],
    header: Header,
    columns: Columns,
    timeline: Timeline,
    read: Callable[[Sequence[str]], Label],
    has_events: bool,
) -> Iterator[Item]:
    width, skipped, is_timed = (
        len(header.columns),
        header.line + 1,
        bool(columns.episode + columns.ends + columns.clock),
    )
    lines = chain(islice(lines, skipped, None), ["\n"])  # only a quote that is never closed swallows this
    rows, row = csv.reader(lines, delimiter=header.separator, skipinitialspace=True), []
    try:
        for row in rows:
            if not "".join(row).strip():
                if has_events and not is_timed:
                    yield Mark.EMPTY_CELL if row == [""] else Mark.BLANK
                continue
            if width == 1 and has_events:
                row = [", ".join(row)]
            elif len(row) != width:
                if "".join(row[width:]).strip():
                    raise TraceError(
                        f"the row has more cells than the header's {width}. Put a list of atoms in quotes."
                    )
                row += [""] * (width - len(row))
            if is_timed and (start := timeline.place(columns, row)):
                yield start
            yield read(row)
    except (TraceError, csv.Error) as error:
        raise TraceError(f"line {skipped + rows.line_num}: {error}") from None
    if row:
        raise TraceError(f"a quote is never closed, in the row that begins {brief(header.separator.join(row))}")


def _event_column(header: Header, columns: Columns, atoms: frozenset[str], options: Options) -> int | None:
    """None if the table has none, or needs none because every atom has a column of its own."""
    if options.events:
        return columns.events[0]
    if atoms.issubset(tests_of(columns, atoms, next(iter(columns.events), None), options)):
        return None
    has_values = atoms.intersection(header.columns) or set(map(compared_column, atoms)).intersection(header.columns)
    if not columns.events and (has_values or any(truth(header.below[i]) is not None for i in columns.unused)):
        return None
    candidates = columns.events or columns.unused * header.is_known
    if len(candidates) == 1:
        return candidates[0]
    raise TraceError(
        f"cannot tell which column holds the events, or whether {brief(', '.join(header.columns))} is a header. Name "
        "the column 'event' or pass --column NAME; if there is no header, pass --format text."
    )
