"""What one cell of a table says: a truth value, a number, a time, or nothing."""

import re
import warnings
from datetime import UTC, datetime
from functools import lru_cache

from sattl.errors import TraceError, shown

Time = tuple[float, float]  # a date such as 01/02/2024 has two readings: with the month first, and with the day first

NUMBERS = "[...]"  # stands for a cell that is a list of numbers, such as an observation

_TRUTHS = {
    **dict.fromkeys(("1", "true", "t", "yes", "y", "on", "wahr", "vrai", "verdadero", "vero"), True),
    **dict.fromkeys(("0", "false", "f", "no", "n", "off", "falsch", "faux", "falso"), False),
}
_MISSING = frozenset({"", "nan", "inf", "-inf", "infinity", "none", "null", "na", "n/a", "nat", "<na>"})
_DECIMAL_COMMA = re.compile(r"[+-]?(?![1-9]\d{0,2},\d{3}$)\d+,\d+([eE][+-]?\d+)?")  # 1,234 could be thousands


@lru_cache(maxsize=256)
def truth(cell: str) -> bool | None:
    """None if the cell holds no truth value."""
    return _TRUTHS.get(re.sub(r"(?<=[01])[.,]0*$", "", cell.strip().lower()))


def number(cell: str) -> float | None:
    """None if the cell holds no number, or NaN."""
    try:
        value = float(cell)
    except ValueError:
        return float(cell.replace(",", ".")) if _DECIMAL_COMMA.fullmatch(cell.strip()) else None
    return value if value == value else None


@lru_cache(maxsize=1024)
def time(cell: str, column: str) -> Time | None:
    """A number, or a date in seconds since 1970. A date with no zone is in UTC, and one with no year in the year 1."""
    if (value := number(cell)) is not None:
        return value, value
    if not is_missing(cell) and not re.search(r"\d", cell):
        raise TraceError(f"{brief(cell)} is not a {shown(column)}. Remove rows that are no steps, or pass --time ''.")
    text = cell.strip()[:100]
    try:
        dates = [datetime.fromisoformat(text)] * 2
    except ValueError:
        from dateutil.parser import parse

        day_first = (False, not re.match(r"\d{4}", text))
        try:
            with warnings.catch_warnings(action="ignore"):  # of zones that it does not know
                dates = [parse(text, default=datetime.min, dayfirst=first) for first in day_first]
        except (ValueError, ArithmeticError):
            return None
    first, second = (one.replace(tzinfo=one.tzinfo or UTC).timestamp() for one in dates)
    return first, second


def is_missing(cell: str) -> bool:
    """Whether a column of numbers or of dates has no value here. A spreadsheet's errors begin with #."""
    return cell.strip().lower() in _MISSING or cell.startswith("#")


def brief(text: str) -> str:
    """A file's text in a message: quoted, escaped and short."""
    return repr(text.strip()[:60]) + ("..." if len(text.strip()) > 60 else "")
