"""Reads names from a line or a cell, and collects the warnings about one file."""

import difflib
import json
import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import pairwise

from sattl.errors import TraceError
from sattl.logic.labels import Label
from sattl.traces.cells import brief

_TOKEN = re.compile(r"""\s*(?:(?P<comment>\#.*)|(?P<quoted>"(?:[^"\\]|\\.)*"|'[^']*')|(?P<empty>set\(\))"""
                    r"""|(?P<open>[{\[])|(?P<close>[}\]])|[,;]|(?P<bare>[^{}\[\],;"'\#]+)|(?P<stray>.))""")  # fmt: skip
_NAME = re.compile(r"[^\W\d][^\s=:!~<>()&|*+\\]*(?<![.-])")
_UNDECODED = re.compile("[\udc80-\udcff]")
_MOST_NAMES, _MOST_COMPARISONS, _LONGEST_NAME = 10_000, 200_000, 200


def _spelling(name: str) -> str:
    return re.sub(r"[\s-]+", "_", unicodedata.normalize("NFKC", name).strip().casefold())


class Names:
    """Reads names with the formula's atoms in mind, and remembers enough of them to spot a misspelling."""

    def __init__(self, atoms: Sequence[str]) -> None:
        self.atoms = frozenset(atoms)
        self._seen: set[str] = set()
        self._others: dict[str, None] = {}
        self._warnings: dict[object, str] = {}

    def notice(self, names: Iterable[str]) -> None:
        for name in names:
            if name in self.atoms:
                self._seen.add(name)
            elif _UNDECODED.search(name):
                raise TraceError("this is not Unicode text. Save it as UTF-8.")
            elif len(self._others) < _MOST_NAMES and len(name) <= _LONGEST_NAME:
                self._others[name] = None

    def warn(self, topic: object, warning: str) -> None:
        """Only the first on each topic is kept."""
        self._warnings.setdefault(topic, warning)

    def warnings(self) -> list[str]:
        by_key = {_spelling(name): name for name in self._others}
        found = list(self._warnings.values())
        for index, atom in enumerate(sorted(self.atoms)):
            key = _spelling(atom)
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
            raise TraceError(f"{brief(loose[0])} is outside the braces. Put every step of the line in braces.")
        return [frozenset(group) for group in groups or ([loose] if loose else [])]

    def _bare(self, text: str) -> list[str]:
        if text.strip() in self.atoms:
            return [text.strip()]
        words = text.split()
        for word in words:
            if word not in self.atoms and (not _NAME.fullmatch(word) or word.lower() in ("true", "false")):
                raise TraceError(
                    f"{brief(word)} is not an atom's name. List only the atoms that hold, and put an unusual name "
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
            raise TraceError(f"{brief(text)} is not a valid quoted name. Write a backslash as \\\\.") from None
        if name not in self.atoms and self.atoms.intersection(re.split(r"\s*[,;{}]\s*", name.strip())):
            raise TraceError(
                f"{brief(name)} could be one name or a list of them. Remove the quotes, or pass --format csv."
            )
        return [name]
