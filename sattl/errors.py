"""Every error that a user's input can cause."""

import difflib
import json
import numbers
import re
from collections.abc import Collection, Iterable


class SattlError(ValueError):
    """Root of every error that input can cause. Its message names the cause and the fix."""


class ParseError(SattlError):
    """Text that is no formula or reward machine. `line` and `column` count from 1."""

    def __init__(self, cause: str, text: str, offset: int, path: str = "") -> None:
        super().__init__(cause, text, offset, path)
        self.cause = cause
        self.path = path
        self.line = text.count("\n", 0, offset) + 1
        self.column = offset - text.rfind("\n", 0, offset)
        self._source = text.split("\n")[self.line - 1]

    def __str__(self) -> str:
        start = max(0, self.column - 61)
        excerpt = "".join(c if c.isprintable() else " " for c in self._source[start : start + 100])
        caret = " " * (self.column - 1 - start) + "^"
        place = f"{self.path}, " if self.path else ""
        return f"{place}line {self.line}, column {self.column}: {self.cause}\n  {excerpt}\n  {caret}"


class TraceError(SattlError):
    """A trace that cannot be read, or that could be read in two ways."""


class LimitError(SattlError):
    """A result that would be larger than its limit."""


class SattlWarning(UserWarning):
    """Something that runs, but is unlikely to do what was meant."""


def shown(name: str) -> str:
    """A name from a file, for the terminal: quoted and escaped, unless it is one plain word."""
    return (
        name if re.fullmatch(r"[\w./+-]+(:[\w.-]+)*", name) else json.dumps(name, ensure_ascii=not name.isprintable())
    )


def suggestion(name: object, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or lists them if none is near."""
    names = list(known)
    typed = str(name).lower()

    def likeness(other: str) -> float:
        """difflib alone would take 'sead' for 'spread' sooner than for 'seed'."""
        return difflib.SequenceMatcher(None, other, typed).ratio() - 0.04 * abs(len(other) - len(typed))

    if near := [other for other in names if other.lower() == typed] or difflib.get_close_matches(typed, names):
        return f"Did you mean {max(near, key=likeness)!r}?"
    return f"Choose from: {', '.join(map(shown, names[:24]))}{', ...' if len(names) > 24 else '.'}"


def require_known(kind: str, name: object, known: Collection[str]) -> None:
    """Refuse a name that is not among the `known` ones, and suggest one. `kind` says what it names."""
    if not isinstance(name, str) or name not in known:
        raise SattlError(f"unknown {kind} {name!r}. {suggestion(name, known)}")


def require_whole(name: str, value: object, least: int, most: int | None = None) -> int:
    """`value` as an `int`. Anything but a whole number from `least` to `most` is refused under its `name`."""
    if isinstance(value, (int, numbers.Integral)) and not isinstance(value, bool):
        number = int(value)
        if number >= least and (most is None or number <= most):
            return number
    span = f"of at least {least}" if most is None else f"from {least} to {most}"
    raise SattlError(f"{name} must be a whole number {span}, not {value!r}")
