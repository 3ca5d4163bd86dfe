"""What rows of a table and JSON objects share: columns that split traces, and columns that count time."""

import re
from collections.abc import Iterable
from decimal import Decimal

from sattl.errors import TraceError
from sattl.logic.labels import Label
from sattl.traces.cells import CLOCK_COLUMNS, EPISODE_COLUMNS, Names, column_key


class Timeline:
    """Notices where one episode ends, and refuses rows that are out of order."""

    def __init__(self, columns: Iterable[str], atoms: frozenset[str]) -> None:
        free = [name for name in columns if name not in atoms]
        episodes = [name for name in free if column_key(name) in EPISODE_COLUMNS]
        self.episode_columns = sorted(episodes, key=lambda name: not column_key(name).startswith("episode"))
        self.clock_columns = [name for name in free if column_key(name) in CLOCK_COLUMNS][:1]
        self._written: tuple[str, ...] = ()
        self._episode: tuple[Decimal | str, ...] = ()
        self._past: set[tuple[Decimal | str, ...]] = set()
        self._clock: float | None = None

    def begins(self, written: tuple[str, ...]) -> str | None:
        """The name of the trace that a row with these values in the episode columns begins, if it does."""
        if written == self._written:
            return None
        self._written, episode = written, tuple(map(_identifier, written))
        if episode == self._episode:
            return None
        for column, value, before in zip(self.episode_columns, episode, self._episode or episode, strict=True):
            if value == "":
                raise TraceError(f"the column {column!r} has no value. Fill it in on every row.")
            if isinstance(value, str) != isinstance(before, str) and not all(str(v).isalnum() for v in (value, before)):
                raise TraceError(f"the column {column!r} mixes numbers and text: '{before}', then '{value}'. Mend one.")
        name = ", ".join(f"{column} {value}" for column, value in zip(self.episode_columns, written, strict=True))
        if episode in self._past:
            raise TraceError(f"{name} comes back after another. Sort the rows by episode, then by step.")
        self._past.add(episode)
        self._episode, self._clock = episode, None
        return name

    def tick(self, value: str) -> None:
        try:
            clock = float(value)
        except ValueError:
            if value.strip() and not any(map(str.isdigit, value)):
                raise TraceError(
                    f"{value!r} is not a {self.clock_columns[0]}. Remove rows that are no steps."
                ) from None
            return  # dates, and numbers as other languages write them
        if self._clock is not None and clock < self._clock:
            raise TraceError(
                f"{self.clock_columns[0]} goes back from {self._clock:g} to {clock:g}. "
                "Sort the rows, or add a column named episode if a new trace starts here."
            )
        self._clock = clock


def event_label(cell: str, names: Names) -> Label:
    """The step that a cell of event names stands for. An empty cell in a row is an empty step."""
    if cell.strip().startswith("#") and cell.strip() not in names.atoms:
        raise TraceError(f"{cell.strip()!r} is not an atom's name. Write an empty step as {{}}.")
    steps = names.steps(cell)
    if len(steps) > 1:
        raise TraceError(f"{cell!r} holds several steps. Give each a row.")
    return steps[0] if steps else frozenset()


def _identifier(text: str) -> Decimal | str:
    """1 and 1.0 are one episode. What stands for a missing value is none."""
    if text.lower() in ("nan", "inf", "-inf", "none", "null", "na", "n/a"):
        return ""
    return Decimal(text) if re.fullmatch(r"-?\d+(\.0*)?", text) else text
