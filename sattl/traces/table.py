"""Traces as CSV or TSV: a step per row, with a column per atom or one column of event names."""

import csv
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import islice
from operator import itemgetter
from typing import Any

from sattl.errors import TraceError, suggestion
from sattl.logic.labels import Label
from sattl.traces.cells import EVENT_COLUMNS, Item, Mark, Names, column_key, truth
from sattl.traces.header import Header, split
from sattl.traces.records import Timeline, event_label

Row = list[str]


def read_table(
    lines: Iterable[str], header: Header, sample: list[str], names: Names, column: str | None
) -> Iterator[Item]:
    """`lines` is the whole file, of which `sample` is the start."""
    columns, skipped = header.columns, header.line + 1
    timeline = Timeline((name for name in columns if name != column), names.atoms)
    below = [split(line, header.separator) for line in sample[skipped:]]
    events = _event_column(header, timeline, below, names.atoms, column)
    read = _truth_reader(columns, names) if events is None else _event_reader(events, columns, names)
    episodes = [columns.index(name) for name in timeline.episode_columns]
    clocks = [columns.index(name) for name in timeline.clock_columns]
    width = len(columns)

    rows = csv.reader(islice(lines, skipped, None), delimiter=header.separator, skipinitialspace=True)
    try:
        for row in rows:
            if not "".join(row).strip():
                if events is not None and not (episodes or clocks):
                    yield Mark.EMPTY_CELL if row == [""] else Mark.BLANK
                continue
            if width == 1 and events is not None:
                row = [", ".join(row)]
            elif len(row) != width:
                if "".join(row[width:]).strip():
                    raise TraceError(
                        f"the row has more cells than the header's {width}. Put a list of atoms in quotes."
                    )
                row += [""] * (width - len(row))
            if episodes and (name := timeline.begins(tuple(row[index].strip() for index in episodes))):
                yield name
            if clocks:
                timeline.tick(row[clocks[0]])
            yield read(row)
    except (TraceError, csv.Error) as error:
        raise TraceError(f"line {skipped + rows.line_num}: {error}") from None


def _event_column(
    header: Header, timeline: Timeline, below: list[Row], atoms: frozenset[str], chosen: str | None
) -> int | None:
    """The column of event names, or None if the table has truth values."""
    columns = header.columns
    if chosen is not None:
        if chosen not in columns:
            raise TraceError(f"there is no column {chosen!r}. {suggestion(chosen, filter(None, columns))}")
        return columns.index(chosen)
    named = [index for index, name in enumerate(columns) if column_key(name) in EVENT_COLUMNS and name not in atoms]
    if header.certainty == 2 or (
        atoms.issubset(columns) and (header.certainty or not atoms or not any(map(any, below)))
    ):
        return None
    aside = ("", *timeline.episode_columns, *timeline.clock_columns)
    rest = named or [index for index, name in enumerate(columns) if name not in aside]
    truths = [
        index for index in rest if any(truth(cell) is not None for row in below for cell in row[index : index + 1])
    ]
    if len(rest) == 1 and header.certainty and not truths:
        return rest[0]
    if truths and not named:
        return None
    raise TraceError(
        f"cannot tell which column holds the events, or whether {', '.join(columns)!r} is a header. Name the "
        "column 'event' or pass --column NAME; if there is no header, pass --format text."
    )


def _truth_reader(columns: Row, names: Names) -> Callable[[Row], Label]:
    atoms = sorted(names.atoms)
    for atom in atoms:
        if atom not in columns:
            others = [name for name in columns if name and name not in names.atoms]
            near = [f"Did you mean {name!r}?" for name in others if column_key(name) == column_key(atom)]
            hint = near[0] if near else suggestion(atom, others) if others else "Add one, with 0 where it is false."
            raise TraceError(f"the table has no column for the atom {atom!r}. {hint}")
        if columns.count(atom) > 1:
            raise TraceError(f"the table has two columns named {atom!r}. Remove one.")
    if not atoms:
        return lambda row: frozenset()
    pick = itemgetter(*map(columns.index, atoms), columns.index(atoms[0]))  # always a tuple

    @lru_cache(maxsize=4096)
    def label(cells: Any) -> Label:
        for atom, cell in zip(atoms, cells, strict=False):
            if truth(cell) is None:
                raise TraceError(f"the column {atom!r} has {cell.strip()!r}. Write 0, 1, true or false.")
        return frozenset(atom for atom, cell in zip(atoms, cells, strict=False) if truth(cell))

    return lambda row: label(pick(row))


def _event_reader(index: int, columns: Row, names: Names) -> Callable[[Row], Label]:
    @lru_cache(maxsize=4096)
    def label(cell: str) -> Label:
        if cell.strip() == columns[index]:
            raise TraceError("the header appears again. Give each trace a file, or add a column named episode.")
        return event_label(cell, names)

    return lambda row: label(row[index])
