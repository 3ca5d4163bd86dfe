"""Parquet files and tables in memory, which Arrow gives a batch of rows at a time.

PyArrow is imported where it is used, since that takes longer than checking a short log does.
"""

import json
import re
import shutil
from collections.abc import Iterable, Iterator
from itertools import count, repeat
from tempfile import TemporaryFile
from typing import IO, Any

from sattl.errors import TraceError
from sattl.traces.cells import NUMBERS
from sattl.traces.items import Header, Source

_BATCH = 4096  # rows
_BUFFER = 1 << 16  # bytes of each column. With none, a whole group of rows is read at once.
_UNNAMED_INDEX = re.compile(r"__index_level_\d+__")  # of pandas, which has no name in a CSV file either


def parquet_source(file: IO[bytes], is_on_disk: bool) -> Source:
    """The rows of a Parquet file. Its layout is written at its end, so a stream is first copied to the disk."""
    if not is_on_disk:
        with TemporaryFile() as copy:
            shutil.copyfileobj(file, copy)
            yield from parquet_source(copy, is_on_disk=True)
        return
    import pyarrow
    import pyarrow.parquet

    try:
        parquet = pyarrow.parquet.ParquetFile(file, buffer_size=_BUFFER, pre_buffer=False)
        yield from _rows(parquet.schema_arrow, parquet.iter_batches(_BATCH, use_threads=False))
    except (pyarrow.ArrowException, OSError, UnicodeError) as error:
        raise TraceError(f"this is no Parquet file, or a damaged one: {str(error).strip()!r}") from None


def table_source(table: Any) -> Source:
    """The rows of a pandas `DataFrame`, or of any table that has Arrow's stream interface, as Polars' have."""
    import pyarrow

    if not hasattr(table, "__arrow_c_stream__"):
        raise TraceError(f"a log is a file's path, or a table of pandas or Arrow; not {type(table).__name__}")
    try:
        batches = pyarrow.RecordBatchReader.from_stream(table)
    except (pyarrow.ArrowException, ValueError, TypeError, OverflowError) as error:
        raise TraceError(f"Arrow cannot read this table: {error}. Give each column one type, and one name.") from None
    slices = (batch[first : first + _BATCH] for batch in batches for first in range(0, len(batch), _BATCH))
    return _rows(batches.schema, slices)


def _rows(schema: Any, batches: Iterable[Any]) -> Source:
    """The header, and then each row as text. A nested field is a column such as `info.lava`."""
    import pyarrow

    ranges = _named_ranges(schema)
    names = [_UNNAMED_INDEX.sub("", name) for name in _flattened(schema.empty_table()).column_names]
    yield Header((*names, *ranges))
    number = 0
    try:
        for batch in batches:
            columns = map(_cells, _flattened(pyarrow.table(batch)).columns)
            for row in zip(*columns, *ranges.values(), strict=False):
                number += 1
                yield list(row)
    except TraceError as error:
        raise TraceError(f"row {number}: {error}") from None


def _named_ranges(schema: Any) -> dict[str, Iterator[str]]:
    """By name, the cells of an index of evenly spaced numbers, of which pandas stores only the ends."""
    indexes = (schema.pandas_metadata or {}).get("index_columns", ())
    named = [index for index in indexes if isinstance(index, dict) and index["name"]]
    return {str(index["name"]): map(str, count(index["start"], index["step"])) for index in named}


def _flattened(table: Any) -> Any:
    while (flatter := table.flatten()).column_names != table.column_names:
        table = flatter
    return table


def _cells(column: Any) -> list[str]:
    """A column as a CSV file would have it. A null is an empty cell, and a list of names is written as JSON."""
    import pyarrow

    kind = column.type
    while hasattr(kind, "value_type") and not pyarrow.types.is_dictionary(kind):
        kind = kind.value_type
    if kind != column.type and pyarrow.types.is_primitive(kind) and not pyarrow.types.is_null(kind):
        return list(repeat(NUMBERS, len(column)))
    try:
        return column.cast(pyarrow.string()).fill_null("").to_pylist()
    except pyarrow.ArrowInvalid:  # bytes that are no text, such as a picture's
        return [(value or b"").decode(errors="surrogateescape") for value in column.to_pylist()]
    except pyarrow.ArrowNotImplementedError:
        values = column.to_pylist(maps_as_pydicts="lossy")
        return ["" if value is None else json.dumps(value, ensure_ascii=False, default=str) for value in values]
