"""What the text of one line or one cell says, and which names are not atoms."""

import difflib
import json
import re
import unicodedata
from collections.abc import Iterable, Sequence
from enum import Enum
from itertools import pairwise

from sattl.errors import TraceError
from sattl.logic.labels import Label

EPISODE_COLUMNS = frozenset({"episode", "episode_id", "trace", "trace_id", "run", "run_id", "case", "case_id"})
CLOCK_COLUMNS = frozenset({"step", "steps", "time", "t", "timestep", "time_step", "timestamp"})
EVENT_COLUMNS = frozenset(
    {"event", "events", "event_name", "label", "labels", "atom", "atoms", "propositions", "activity"}
)
_TRUTHS = {
    **dict.fromkeys(("true", "yes", "wahr", "vrai", "verdadero", "vero"), True),
    **dict.fromkeys(("false", "no", "falsch", "faux", "falso"), False),
}
_TOKEN = re.compile(r"""\s*(?:(?P<comment>\#.*)|(?P<quoted>"(?:[^"\\]|\\.)*"|'[^']*')|(?P<empty>set\(\))"""
                    r"""|(?P<open>[{\[])|(?P<close>[}\]])|[,;]|(?P<bare>[^{}\[\],;"'\#]+)|(?P<stray>.))""")  # fmt: skip
_NAME = re.compile(r"[^\W\d][^\s=:!~<>()&|*+\\]*(?<![.-])")
_MOST_NAMES, _MOST_COMPARISONS = 10_000, 200_000


class Mark(Enum):
    """What a reader yields besides labels. A string that it yields begins a trace of that name."""

    BLANK = "a blank line"  # an empty step or nothing; at either end, nothing
    EMPTY_CELL = "an empty cell"  # an empty step or nothing, even at either end


Item = Label | Mark | str


def truth(cell: str) -> bool | None:
    cell = cell.strip().lower()
    if number := re.fullmatch(r"([01])([.,]0*)?", cell):
        return number[1] == "1"
    return _TRUTHS.get(cell)


def column_key(name: str) -> str:
    return re.sub(r"[\s-]+", "_", unicodedata.normalize("NFKC", name).strip().casefold())


class Names:
    """Reads names with the formula's atoms in mind, and remembers enough of them to spot a misspelling."""

    def __init__(self, atoms: Sequence[str]) -> None:
        self.atoms = frozenset(atoms)
        self._seen: set[str] = set()
        self._others: dict[str, None] = {}

    def notice(self, names: Iterable[str]) -> None:
        for name in names:
            if name in self.atoms:
                self._seen.add(name)
            elif len(self._others) < _MOST_NAMES:
                self._others[name] = None

    def warnings(self) -> list[str]:
        by_key = {column_key(name): name for name in self._others}
        found = []
        for index, atom in enumerate(sorted(self.atoms)):
            key = column_key(atom)
            if key not in by_key and atom not in self._seen and index * len(by_key) < _MOST_COMPARISONS:
                near = difflib.get_close_matches(key, by_key, n=1, cutoff=0.74)
                key = near[0] if near else key
            if key in by_key:
                absent = "" if atom in self._seen else f", and never {atom!r}"
                found.append(f"the trace has {by_key[key]!r}{absent}. If that means the atom {atom!r}, spell it so.")
        return found

    def steps(self, text: str) -> list[Label]:
        """The steps in a line: one per pair of braces, or one in all if there are none. A comment has none."""
        if text.strip() in self.atoms:
            self.notice([text.strip()])
            return [frozenset([text.strip()])]
        groups: list[list[str]] = []
        loose: list[str] = []
        inside = False
        for token in _TOKEN.finditer(text.strip()):
            kind = token.lastgroup
            if kind == "stray" or (kind in ("open", "empty") and inside) or (kind == "close" and not inside):
                raise TraceError(f"unexpected {token[kind]!r}. Write a step as {{a, b}}, and an empty one as {{}}.")
            if kind in ("open", "close", "empty"):
                groups += [[]] * (kind != "close")
                inside = kind == "open"
            elif kind in ("quoted", "bare"):
                (groups[-1] if inside else loose).extend(
                    self._quoted(token[kind]) if kind == "quoted" else self._bare(token[kind])
                )
        if inside:
            raise TraceError("a brace is never closed. Keep each step on one line.")
        if groups and loose:
            raise TraceError(f"{loose[0]!r} is outside the braces. Put every step of the line in braces.")
        labels = [frozenset(group) for group in groups or ([loose] if loose else [])]
        self.notice(name for label in labels for name in label)
        return labels

    def _bare(self, text: str) -> list[str]:
        if text.strip() in self.atoms:
            return [text.strip()]
        words = text.split()
        for word in words:
            if word not in self.atoms and (not _NAME.fullmatch(word) or word.lower() in ("true", "false")):
                raise TraceError(
                    f"{word!r} is not an atom's name. List only the atoms that hold, and put an unusual name "
                    "in double quotes. A table needs a header, and --format csv."
                )
        for pair in map(" ".join, pairwise(words)):
            if pair in self.atoms:
                raise TraceError(f"{pair!r} could be one atom or two. Put it in double quotes, or use commas.")
        return words

    def _quoted(self, text: str) -> list[str]:
        try:
            name = json.loads(text, strict=False) if text[0] == '"' else text[1:-1]
        except ValueError:
            raise TraceError(f"{text} is not a valid quoted name. Write a backslash as \\\\.") from None
        if name not in self.atoms and self.atoms.intersection(re.split(r"\s*[,;{}]\s*", name.strip())):
            raise TraceError(f"{text} could be one name or a list of them. Remove the quotes, or pass --format csv.")
        return [name]
