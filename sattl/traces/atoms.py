"""Recognises a formula's atoms in a file, however they are spelt, and parses lists of them such as `{wood, key}`."""

import json
import re
from collections.abc import Iterable
from itertools import pairwise

from sattl.errors import TraceError
from sattl.logic.labels import Label
from sattl.logic.names import slip_keys, spelling
from sattl.traces.cells import brief
from sattl.traces.items import Doubt

_TOKEN = re.compile(r"""\s*(?:(?P<comment>\#.*)|(?P<quoted>"(?:[^"\\]|\\.)*"|'[^']*')|(?P<empty>set\(\))"""
                    r"""|(?P<open>[{\[])|(?P<close>[}\]])|[,;]|(?P<bare>[^{}\[\],;"'\#]+)|(?P<stray>.))""")  # fmt: skip
_COMPARING = re.compile(r"(?P<column>.+?) *(?P<sign>[<>=!]=|[<>=]) *(?P<to>[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?)")
_NAME = re.compile(r"[^\W\d][^\s=:!~<>()&|*+\\]*(?<![.-])")
Comparison = re.Match[str]  # the parts of an atom such as "speed > 3"


class Atoms:
    """The atoms that one file must account for.

    Attributes:
        sought: the formula's atoms, less those that the user says the file does not record.
        held: those that have been true at some step.
        named: those that some step has listed, as an event or as a JSON key that is true.
    """

    def __init__(self, atoms: Iterable[str], absent: Iterable[str] = (), are_names_whole: bool = False) -> None:
        self.all = frozenset(atoms)
        self.sought = self.all.difference(absent)
        self._are_names_whole = are_names_whole  # so that `hit lava` is known to say nothing of `lava`
        self.comparisons = {atom: parts for atom in sorted(self.sought) if (parts := _COMPARING.fullmatch(atom))}
        self.held: set[str] = set()
        self.named: set[str] = set()
        self._by_spelling = {spelling(atom): atom for atom in sorted(self.sought)}
        self._by_slip = {slip: atom for atom in sorted(self.sought) for slip in slip_keys(atom)}

    def find(self, name: str) -> str | None:
        """The atom that a name spells, if any. Where a formula has both `a` and `A`, each is itself."""
        return name if name in self.all else self._by_spelling.get(spelling(name))

    def resembling(self, name: str, parts: list[str]) -> list[str]:
        """The atoms that are one slip of the keys from a name, or that up to four of its `parts` in a row spell."""
        phrases = (" ".join(parts[start : start + length]) for start in range(len(parts)) for length in range(1, 5))
        found = {*map(self._by_slip.get, slip_keys(name)), *map(self.find, phrases)}
        return sorted(self.sought.intersection(found))

    def read_names(self, names: Iterable[str]) -> tuple[list[Doubt], Label]:
        """A doubt for each of a step's names that may have meant an atom, and the step's label."""
        doubts, label = [], set()
        for name in sorted(names):
            if atom := self.find(name):
                self.named.add(atom)
            elif re.search("[\udc80-\udcff]", name):
                raise TraceError("this is not Unicode text. Save it as UTF-8.")
            else:
                for meant in self.resembling(name, [] if self._are_names_whole else re.findall(r"\w+", name)):
                    fix = "Spell it so, or pass --cells name or list if it has several words, or pass --absent"
                    doubts.append(Doubt(meant, f"whether {brief(name)} means {meant!r}. {fix} {meant!r}.", True))
            label.add(atom or name)
        return [doubt for doubt in doubts if doubt.atom not in label], frozenset(label)


def parse_steps(text: str, atoms: Atoms) -> list[Label]:
    """The steps in a line: one for each pair of braces, or one in all if there are none. A comment has none."""
    if atoms.find(text.strip()):
        return [frozenset([text.strip()])]
    groups: list[list[str]] = []
    loose: list[str] = []
    inside = False
    for token in _TOKEN.finditer(text.strip()):
        kind = token.lastgroup
        if kind == "stray" or (kind in ("open", "empty") and inside) or (kind == "close" and not inside):
            raise TraceError(f"unexpected {token[kind]!r}. Write a step as {{a, b}}, and an empty one as {{}}.")
        if kind in ("open", "empty"):
            groups.append([])
        if kind in ("open", "close"):
            inside = kind == "open"
        elif kind in ("quoted", "bare"):
            names = [_quoted(token[kind], atoms)] if kind == "quoted" else _bare(token[kind], atoms)
            (groups[-1] if inside else loose).extend(names)
    if inside:
        raise TraceError("a brace is never closed. Keep each step on one line.")
    if groups and loose:
        raise TraceError(f"{brief(loose[0])} is outside the braces. Put every step of the line in braces.")
    return [frozenset(group) for group in groups or ([loose] if loose else [])]


def _bare(text: str, atoms: Atoms) -> list[str]:
    if atoms.find(text.strip()):
        return [text.strip()]
    names = text.split()
    for name in names:
        if not atoms.find(name) and (not _NAME.fullmatch(name) or name.lower() in ("true", "false")):
            raise TraceError(
                f"{brief(name)} is not an atom's name. List only the atoms that hold, and put an unusual name "
                "in double quotes. A table needs a header, and --format csv."
            )
    for pair in filter(atoms.find, map(" ".join, pairwise(names))):
        raise TraceError(f"{pair!r} could be one atom or two. Put it in double quotes, or use commas.")
    return names


def _quoted(text: str, atoms: Atoms) -> str:
    try:
        name = json.loads(text, strict=False) if text[0] == '"' else text[1:-1]
    except ValueError:
        raise TraceError(f"{brief(text)} is not a valid quoted name. Write a backslash as \\\\.") from None
    if not atoms.find(name) and any(map(atoms.find, re.split(r"[,;{}]", name))):
        raise TraceError(f"{brief(name)} could be one name or a list of them. Remove the quotes, or pass --format csv.")
    return name
