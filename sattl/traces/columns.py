"""What each column of a table, or key of a JSON object, is for: by the options, or else by its name."""

import re
import unicodedata
from collections.abc import Sequence
from enum import Enum
from functools import lru_cache
from typing import Literal, NamedTuple

from sattl.errors import TraceError, suggestion
from sattl.traces.cells import truth

_ID = "(id|index|idx|number|num|no|nr|name|key)"


class Purpose(Enum):
    """Each value matches the usual names, in lower case and with only their letters and digits."""

    EPISODE = f"(episode|trace|case|trajectory|traj){_ID}?|eps?(id|index|idx)|caseconceptname"
    STREAM = f"(env|run){_ID}?|environment{_ID}"  # of episodes, one after another
    END = "(next|is)?(done|terminated|truncated)s?|is(last|terminal)|(terminal|termination|truncation|timeout)s"
    CLOCK = "steps?|t|time|timestep|(time|complete|event)?timestamp|frameindex|date(time)?"
    ACTIVITY = "activity(name)?|conceptname|eventname"  # one name to a cell
    EVENTS = "events?|labels?|atoms?|propositions"


class Options(NamedTuple):
    """The columns that the user names. One named "" says that no column has that purpose."""

    events: str | None = None
    episode: tuple[str, ...] = ()
    done: tuple[str, ...] = ()
    time: str | None = None
    cells: Literal["name", "list"] | None = None

    @property
    def named(self) -> list[str]:
        return list(filter(None, [self.events, *self.episode, *self.done, self.time]))


@lru_cache(maxsize=1024)
def purpose_of(column: str) -> Purpose | None:
    plain = re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", column).casefold())
    return next((purpose for purpose in Purpose if re.fullmatch(purpose.value, plain)), None)


class Columns:
    """Places in a row. A column that is named after an atom has no purpose, unless an option gives it one.

    Attributes:
        episode: together, these name a row's trace, or its stream of traces.
        ends: a trace ends after a row in which one of these is true.
        clock: at most one.
        events: those that could name a step's events.
        unused: those with no purpose.
    """

    def __init__(self, names: Sequence[str], first_row: Sequence[str], atoms: frozenset[str], options: Options) -> None:
        self.names, self.first_row = names, first_row
        taken = atoms.union(options.named)
        purposes = [None if name in taken else purpose_of(name) for name in names]

        def having(*wanted: Purpose) -> list[int]:
            return [index for purpose in wanted for index, found in enumerate(purposes) if found is purpose]

        def chosen(*given: str | None) -> list[int]:
            return [names.index(name) for name in given if name and name in names]

        self.episode = chosen(*options.episode) if options.episode else having(Purpose.EPISODE, Purpose.STREAM)
        self.ends = chosen(*options.done)
        if not options.done and Purpose.EPISODE not in (purpose_of(names[index]) for index in self.episode):
            self.ends = [index for index in having(Purpose.END) if truth(first_row[index] or "0") is not None]
        self.clock = having(Purpose.CLOCK)[:1] if options.time is None else chosen(options.time)
        self.events = (
            chosen(options.events) if options.events else having(Purpose.ACTIVITY)[:1] or having(Purpose.EVENTS)
        )
        self.unused = [index for index, name in enumerate(names) if name and not purposes[index] and name not in taken]

    def require(self, wanted: Sequence[str]) -> None:
        for name in wanted:
            if name not in self.names:
                raise TraceError(f"there is no column {name!r}. {suggestion(name, filter(None, self.names))}")
