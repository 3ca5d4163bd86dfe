"""Plain text with a step on each line, and tables whose cells are split by commas or the like."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import chain, islice
from typing import NamedTuple

from sattl.errors import TraceError
from sattl.traces.atoms import Atoms, parse_steps
from sattl.traces.cells import brief, truth
from sattl.traces.columns import STRUCTURAL, Options, Role, role_of
from sattl.traces.items import BLANK, Header, Item, Source
from sattl.traces.labels import bindings_of

_SEPARATORS = ",;\t|"
_SAMPLE_LINES = 60
_LONGEST_CELL = 2**31 - 1


def lines_source(lines: Iterator[str], kind: str | None, atoms: Atoms, options: Options) -> Source:
    """The source for lines of the `kind` "text" or "csv". With None, they are a table if a header is found."""
    sample = list(islice(lines, _SAMPLE_LINES))
    header = None if kind == "text" else _find_header(sample, atoms, options, kind == "csv" or bool(options.columns))
    options.require_columns(header.cells if header else ())
    return _csv_source(chain(sample, lines), header) if header else text_source(chain(sample, lines), atoms)


def text_source(lines: Iterable[str], atoms: Atoms) -> Source:
    """The steps of each line. One with no step is a comment, or else blank."""
    steps_of: Callable[[str], Sequence[Item]] = lru_cache(maxsize=4096)(partial(parse_steps, atoms=atoms))
    try:
        for number, line in enumerate(lines, 1):  # noqa: B007
            for step in steps_of(line) or ([] if "#" in line else [BLANK]):  # noqa: UP028 - `yield from` is slower
                yield step
    except TraceError as error:
        raise TraceError(f"line {number}: {error}") from None


class _Candidate(NamedTuple):
    """A line as one separator splits it."""

    separator: str
    line: int  # from 0
    cells: list[str]
    below: list[str]  # those of the next line that is not blank, with as many more as it takes to be as wide


def _csv_source(lines: Iterable[str], header: _Candidate) -> Source:
    """The header, and each row below it with as many cells."""
    width = len(header.cells)
    lines = islice(lines if width > 1 else map(str.strip, lines), header.line + 1, None)
    lines = chain(lines, ["\n"])  # only a quote that is never closed swallows this
    rows = csv.reader(lines, delimiter=header.separator, skipinitialspace=True)
    yield Header(tuple(header.cells))
    try:
        for row in rows:
            if len(row) == width and (row[0].strip() or "".join(row).strip() or row == [""]):  # one empty cell is ""
                yield row
            elif not "".join(row).strip():
                yield from [BLANK] if width == 1 else []
            elif width == 1:
                yield [", ".join(row)]
            elif "".join(row[width:]).strip():
                raise TraceError(f"the row has more cells than the header's {width}. Put a list of atoms in quotes.")
            else:
                yield (row + [""] * width)[:width]
    except (TraceError, csv.Error) as error:
        raise TraceError(f"line {header.line + 1 + rows.line_num}: {error}") from None
    if row:
        raise TraceError(f"a quote is never closed, in the row that begins {brief(header.separator.join(row))}")


def _find_header(sample: list[str], atoms: Atoms, options: Options, is_table: bool) -> _Candidate | None:
    """The header among a file's first lines, or None if they are text. `is_table`: the suffix or an option says so."""

    def heads_steps(cell: str, below: str) -> bool:
        if cell in options.columns or role_of(cell) in (Role.ACTIVITY, Role.EVENTS):
            return cell in options.columns or not atoms.find(cell) or truth(below) is not None
        return any(comparison or truth(below) is not None for comparison in bindings_of(cell, atoms).values())

    csv.field_size_limit(_LONGEST_CELL)
    rows = list(_candidates(sample))
    header = _widest([row for row in rows if any(map(heads_steps, row.cells, row.below))])
    if not header and is_table and rows:
        known = [row for row in rows if any(role_of(cell) in STRUCTURAL for cell in row.cells)]
        header = _widest(known or rows)
        if header and len(header.cells) == 1 and (atoms.find(rows[0].cells[0]) or rows[0].cells[0].startswith("{")):
            return None  # one column, which begins with a step
    for row in rows:
        if header and row.separator == header.separator and row.line < header.line:
            cells = [cell for cell in row.cells if cell]
            if any(map(atoms.find, cells)) or (len(cells) > 1 and set(cells) <= set(header.cells)):
                raise TraceError(
                    f"line {row.line + 1} may belong to a trace, but line {header.line + 1} looks like the header. "
                    "Give each log a file, or delete what stands above the header, or pass --format text."
                )
    return header


def _widest(rows: list[_Candidate]) -> _Candidate | None:
    """The first of the widest. A lone cell right above another of the rows is a title."""
    starts = {row.cells[0] for row in rows if row.cells[0] and role_of(row.cells[0])}
    untitled = [row for row in rows if sum(map(bool, row.cells)) > 1 or row.below[0] not in starts]
    return max(untitled or rows, key=lambda row: (sum(map(bool, row.cells)), -row.line), default=None)


def _candidates(sample: list[str]) -> Iterator[_Candidate]:
    declared = re.fullmatch(r'"?sep=([^"\s\w]|\t)"?\s*', sample[0])
    for separator in declared[1] if declared else _SEPARATORS:
        split = (next(csv.reader([text], delimiter=separator, skipinitialspace=True), []) for text in sample)
        rows = [(line, [cell.strip() for cell in cells]) for line, cells in enumerate(split) if "".join(cells).strip()]
        for (line, cells), (_, below) in zip(rows, [*rows[1:], (0, [])], strict=False):
            if line or not declared:
                yield _Candidate(separator, line, cells, below + [""] * len(cells))
