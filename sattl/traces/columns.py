"""What each column of a table is for: by the user's options, or else by its name."""

import re
from collections.abc import Callable, Collection
from enum import StrEnum
from functools import lru_cache
from operator import itemgetter
from typing import Literal, NamedTuple

from sattl.errors import TraceError, suggestion
from sattl.logic.names import words
from sattl.traces.atoms import Atoms
from sattl.traces.items import Header

_ID = "(id|uu?id|index|idx|number|num|no|nr|name|key)"
_WITHIN_TRACES = "action|activity|event|state|obs|object|item|room|tile|cell|resource|message|goal|target|zone|sensor"
_IDENTIFIER = f"(?!.*({_WITHIN_TRACES}) ).+ (?!name|key){_ID}"  # such as `order id`


class Role(StrEnum):
    """Each value matches the usual names, in lower case and with only their letters and digits. The first wins."""

    EPISODE = f"(episode|ep|trace|case|trajectory|traj){_ID}?|(eps|epi){_ID}|caseconceptname"
    STREAM = f"(env|run){_ID}?|environment{_ID}"  # of episodes, one after another
    END = "(next|is)?(done|terminated|truncated)s?|is(last|terminal)|(terminal|termination|truncation|timeout)s"
    CLOCK = "steps?|t|time|timestep|(time|complete|event)?timestamp|frameindex|date(time)?"
    ACTIVITY = "activity(name)?|conceptname|event(name|type)"  # one name to a cell
    EVENTS = r"(events?|labels?|atoms?|propositions)\d*"
    # The rest are never acted on, but may show that rows which were read as one trace are several.
    COUNTER = f"(time|global|env|episode|ep)?(step|tick|frame|turn)s?({_ID}|inepisode)?|elapsed.*|ts"
    ROW_ID = f"|unnamed0|i|u?u?id|index|idx|(row|line|record|sample|seq|sequence|iter|iteration){_ID}?"
    MAYBE_END = "(is|episode|ep|game)?(done|end(ed|ofepisode)?|over|finished|last|term(inal)?|trunc|timeout)"
    MAYBE_START = "(is|episode|ep)?(first|reset)|(is|episode|ep)starts?|newepisode"
    MAYBE_RUN = (
        "(.*episode|.*seed|worker|rank|actor|agent|player|robot|instance|rollout|trial|attempt|game|match|session"
        f"|sim|simulation|demo|replicate|experiment|policy|model|algo|algorithm|method|config|checkpoint|scenario){_ID}?"
    )
    MAYBE_CASE = "patient|user|customer|client|order|ticket|subject|participant|group|epoch|batch|round|fold|test"


STRUCTURAL = (Role.EPISODE, Role.STREAM, Role.END, Role.CLOCK)
_STRONG_SIGNS = (Role.COUNTER, Role.ROW_ID, Role.MAYBE_RUN)  # even within a named episode
_WEAK_SIGNS = (Role.MAYBE_CASE, Role.MAYBE_END, Role.MAYBE_START)


class Options(NamedTuple):
    """What the user says of a file. A column named "" says that no column has that role."""

    events: tuple[str, ...] = ()
    episode: tuple[str, ...] = ()
    done: tuple[str, ...] = ()
    time: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    absent: tuple[str, ...] = ()
    cells: Literal["name", "list"] | None = None

    @property
    def columns(self) -> list[str]:
        """Those that the file must have."""
        return list(filter(None, [*self.events, *self.episode, *self.done, *self.time]))

    def require_columns(self, names: Collection[str]) -> None:
        """Refuse an option that names a column which is not among `names`."""
        for name in self.columns:
            if name not in names:
                raise TraceError(f"there is no column {name!r}. {suggestion(name, names) if names else ''}")


def picker(places: list[int]) -> Callable[[list[str]], tuple[str, ...]]:
    """A quick function from a row to its cells at these places. The first comes again, so that it gives a tuple."""
    return itemgetter(*places, places[0]) if places else lambda row: ()


def endings(column: str) -> list[str]:
    """The names that a nested column goes by: `next.info.lava`, `info.lava` and `lava`. `lava.1` is pandas' copy."""
    name = re.sub(r"\.\d+$", "", column)
    return [column, name, *(name[dot.end() :] for dot in re.finditer("[./:]", name[:200]))]


@lru_cache(maxsize=1024)
def role_of(column: str) -> Role | None:
    """The role that a column's name suggests. A nested flag or time may be a part's, and is only watched."""
    whole, *inner = ("".join(words(name)) or name for name in endings(column))
    for role in Role:
        if re.fullmatch(role, whole):
            return role
        if role is not Role.ROW_ID and any(re.fullmatch(role, name) for name in inner):
            return {Role.END: Role.MAYBE_END, Role.CLOCK: Role.COUNTER}.get(role, role)
    return Role.MAYBE_CASE if re.fullmatch(_IDENTIFIER, " ".join(words(column))) else None


class Columns:
    """The role of each column under one header, and the places of those that say which trace a row is in."""

    def __init__(self, header: Header, atoms: Atoms, options: Options) -> None:
        self.names = header.names
        self.roles = [_role(name, atoms, options) for name in self.names]
        for index in self.having(Role.CLOCK)[1:]:
            self.roles[index] = Role.COUNTER
        for index in self.having(Role.EPISODE, Role.STREAM) if header.is_in_case and not options.episode else ():
            self.roles[index] = None
        # In an event log a case's name is unique, and workers and objects come and go within the case.
        has_cases = any("case" in self.names[index].casefold() for index in self.having(Role.EPISODE))
        is_log = header.is_in_case or (has_cases and bool(self.having(Role.ACTIVITY, Role.EVENTS)))
        self.episode = self.having(Role.EPISODE, Role.STREAM)
        self.pick_episode = picker(self.episode)
        self.is_named = Role.EPISODE in self.roles
        self.clock = self.having(Role.CLOCK)
        self.ends = [] if is_log and not options.done else self.having(Role.END)
        self.watched = [] if is_log else self.having(*_STRONG_SIGNS, *(() if self.is_named else _WEAK_SIGNS))
        self.may_interleave = bool(is_log or self.clock or self.having(Role.STREAM) or options.episode)
        self.is_one_trace = not (self.episode or self.ends or self.clock or self.watched or header.is_partial)

    def having(self, *roles: Role | None) -> list[int]:
        """The places of the columns with these roles, role by role."""
        return [index for role in roles for index, found in enumerate(self.roles) if found is role]


def _role(column: str, atoms: Atoms, options: Options) -> Role | None:
    """An option gives a role to the columns that it names, and takes that role from all others."""
    usual = role_of(column)
    if column in options.ignore:
        return None
    by_option = [
        (options.events, [Role.EVENTS, Role.ACTIVITY], []),
        (options.episode, [Role.STREAM, Role.EPISODE], [Role.MAYBE_RUN, Role.MAYBE_CASE, Role.ROW_ID]),
        (options.done, [Role.END], [Role.MAYBE_END, Role.MAYBE_START]),
        (options.time, [Role.CLOCK], [Role.COUNTER, Role.ROW_ID]),
    ]
    for named, roles, _ in by_option:
        if column and column in named:
            return usual if usual in roles else roles[0]
    if any(named and usual in roles + watched for named, roles, watched in by_option):
        return None
    if atoms.find(column):
        return Role.MAYBE_END if usual is Role.END else None
    return usual
