"""What one cell of a table says: a truth value, a number, or nothing."""

import re

_TRUTHS = {
    **dict.fromkeys(("true", "yes", "wahr", "vrai", "verdadero", "vero"), True),
    **dict.fromkeys(("false", "no", "falsch", "faux", "falso"), False),
}
_MISSING = frozenset({"", "nan", "inf", "-inf", "none", "null", "na", "n/a", "nat", "<na>"})
_DECIMAL_COMMA = re.compile(r"[+-]?(?![1-9]\d{0,2},\d{3}$)\d+,\d+([eE][+-]?\d+)?")  # 1,234 could be thousands


def truth(cell: str) -> bool | None:
    cell = cell.strip().lower()
    if digit := re.fullmatch(r"([01])([.,]0*)?", cell):
        return digit[1] == "1"
    return _TRUTHS.get(cell)


def number(cell: str) -> float | None:
    """None for NaN too."""
    try:
        value = float(cell)
    except ValueError:
        return float(cell.replace(",", ".")) if _DECIMAL_COMMA.fullmatch(cell.strip()) else None
    return value if value == value else None


def is_missing(cell: str) -> bool:
    """Whether a column of numbers or of dates has no value here. A spreadsheet's errors begin with #."""
    return cell.strip().lower() in _MISSING or cell.startswith("#")


def brief(text: str) -> str:
    """A file's text in a message: quoted, escaped and short."""
    return repr(text.strip()[:60]) + "..." * (len(text.strip()) > 60)
