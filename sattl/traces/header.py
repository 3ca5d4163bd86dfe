"""Finds a table's separator and its header, below any title."""

import csv
import re
from collections.abc import Iterator
from typing import NamedTuple

from sattl.traces.cells import truth
from sattl.traces.columns import Options, Purpose, purpose_of
from sattl.traces.rows import compared_column

_SEPARATORS = ",;\t|"


class Header(NamedTuple):
    separator: str
    line: int  # from 0
    columns: list[str]
    below: list[str]  # the next row that is not blank, as wide as the header

    @property
    def is_known(self) -> bool:
        return any(map(purpose_of, self.columns))


def evident_header(sample: list[str], atoms: frozenset[str], options: Options) -> Header | None:
    """A row that says where the steps are: it names a column of events, or has an atom above its value."""
    spellings, compared = {atom.casefold() for atom in atoms}, set(map(compared_column, atoms))

    def names_steps(column: str, below: str) -> bool:
        if column.casefold() in spellings:
            return truth(below) is not None or column in options.named
        is_events = not options.events and purpose_of(column) in (Purpose.ACTIVITY, Purpose.EVENTS)
        return is_events or column in compared or column in options.named

    return _widest([row for row in _rows(sample) if any(map(names_steps, row.columns, row.below))])


def any_header(sample: list[str]) -> Header | None:
    """A row with a known column or, failing that, any row."""
    rows = list(_rows(sample))
    return _widest([row for row in rows if row.is_known] or rows)


def _widest(rows: list[Header]) -> Header | None:
    """The first of the widest. A lone cell right above another of the rows is a title."""
    starts = {row.columns[0] for row in rows}
    untitled = [
        row
        for row in rows
        if sum(map(bool, row.columns)) > 1 or not (purpose_of(row.below[0]) and row.below[0] in starts)
    ]
    return max(untitled or rows, key=lambda row: (sum(map(bool, row.columns)), -row.line), default=None)


def _rows(sample: list[str]) -> Iterator[Header]:
    declared = re.fullmatch(r'"?sep=([^"\s\w]|\t)"?\s*', sample[0])
    for separator in declared[1] if declared else _SEPARATORS:
        lines = list(enumerate(sample))[bool(declared) :]
        rows = [(line, cells) for line, text in lines if any(cells := _split(text, separator))]
        for (line, cells), (_, below) in zip(rows, [*rows[1:], (0, [])], strict=False):
            yield Header(separator, line, cells, (below + [""] * len(cells))[: len(cells)])


def _split(line: str, separator: str) -> list[str]:
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]
    except csv.Error:
        return [line]
