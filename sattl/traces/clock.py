"""Checks that time does not go back within a trace."""

import re
import warnings
from datetime import UTC, datetime
from functools import lru_cache

from sattl.errors import TraceError
from sattl.traces.cells import brief, is_missing, number
from sattl.traces.names import Names

Time = tuple[float, float]  # with the month first, and with the day first
BEFORE_ALL: Time = (float("-inf"), float("-inf"))


class Clock:
    """01/02/2024 has two readings. A file is out of order once it has gone back under each."""

    def __init__(self, names: Names) -> None:
        self._names, self._gone_back = names, [False, False]

    def tick(self, column: str, cell: str, last: Time) -> Time:
        if (value := number(cell)) is not None:
            now = value, value
        elif is_missing(cell):
            return last
        elif not any(map(str.isdigit, cell)):
            raise TraceError(f"{brief(cell)} is not a {column}. Remove rows that are no steps, or pass --time ''.")
        elif not (now := _date(cell.strip())):  # type: ignore[assignment]
            self._names.warn("time", f"{brief(cell)} is no number or date, so the order of such rows is not checked.")
            return last
        if now[0] < last[0] or now[1] < last[1]:
            self._gone_back = [gone or new < old for gone, new, old in zip(self._gone_back, now, last, strict=True)]
            if all(self._gone_back):
                raise TraceError(
                    f"{brief(column)} goes back, to {brief(cell)}. Sort the rows, or name the column that tells traces "
                    "apart with --episode. To take the rows as they come, pass --time ''."
                )
        return now


@lru_cache(maxsize=1024)
def _date(text: str) -> Time | None:
    """One with no zone is taken to be in UTC."""
    try:
        dates = [datetime.fromisoformat(text)] * 2
    except ValueError:
        from dateutil.parser import parse

        day_first = (False, not re.match(r"\d{4}", text))
        try:
            with warnings.catch_warnings(action="ignore"):  # of zones that it does not know
                dates = [parse(text[:100], default=datetime.min, dayfirst=first) for first in day_first]
        except (ValueError, ArithmeticError):
            return None
    if dates[0].year < 1600:  # no year was written
        return None
    first, second = (date.replace(tzinfo=date.tzinfo or UTC).timestamp() for date in dates)
    return first, second
