"""Finds a table's separator and its header, below any title."""

import csv
import re
from typing import NamedTuple

from sattl.errors import TraceError
from sattl.traces.cells import CLOCK_COLUMNS, EPISODE_COLUMNS, EVENT_COLUMNS, column_key, truth

_SEPARATORS = ",;\t|"


class Header(NamedTuple):
    separator: str
    line: int  # from 0
    columns: list[str]
    certainty: int  # 2: atoms above truth values. 1: a known name. 0: merely a full row.


def find_header(sample: list[str], atoms: frozenset[str], column: str | None) -> Header:
    declared = re.fullmatch(r'"?sep=(.)"?\s*', sample[0])
    options = [
        header
        for separator in (declared[1] if declared else _SEPARATORS)
        for header in _candidates(sample, separator, atoms, column)
        if not (declared and header.line == 0)
    ]
    if not options:
        raise TraceError("no header was found. Start the table with a row that names its columns.")
    return max(options, key=lambda header: (header.certainty, sum(map(bool, header.columns)), -header.line))


def split(line: str, separator: str) -> list[str]:
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]
    except csv.Error:
        return [line]


def _candidates(sample: list[str], separator: str, atoms: frozenset[str], column: str | None) -> list[Header]:
    rows = [(line, cells) for line, text in enumerate(sample) if any(cells := split(text, separator))]
    atom_keys = set(map(column_key, atoms))
    known = EVENT_COLUMNS | EPISODE_COLUMNS | CLOCK_COLUMNS
    headers = []
    for (line, cells), (_, below) in zip(rows, [*rows[1:], (0, [])], strict=False):
        keys = list(map(column_key, cells))
        if any(key in atom_keys and truth(value) is not None for key, value in zip(keys, below, strict=False)):
            certainty = 2
        elif _is_title(cells, below, known):
            continue
        else:
            named = column in cells if column else any(key in known and key not in atom_keys for key in keys)
            certainty = int(named)
        headers.append(Header(separator, line, cells, certainty))
    return headers


def _is_title(cells: list[str], below: list[str], known: frozenset[str]) -> bool:
    return sum(map(bool, cells)) == 1 and any(column_key(cell) in known for cell in below)
