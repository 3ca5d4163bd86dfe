"""Accounts for the atoms: binds each to the columns that can state it, and reads a row as a label."""

import re
from collections.abc import Iterator
from functools import lru_cache
from operator import eq, ge, gt, le, lt, ne

from sattl.errors import TraceError
from sattl.logic.labels import Label
from sattl.logic.names import spelling, words
from sattl.traces.atoms import Atoms, Comparison, parse_steps
from sattl.traces.cells import NUMBERS, brief, is_missing, number, truth
from sattl.traces.columns import STRUCTURAL, Columns, Options, Role, endings, picker
from sattl.traces.items import Doubt, Header

_RELATIONS = {"<=": le, ">=": ge, "==": eq, "!=": ne, "<": lt, ">": gt, "=": eq}
_BRACKETED = re.compile(r"""\{.*\}|\[\s*(["'].*)?\]|set\(\)""", re.DOTALL)


def bindings_of(column: str, atoms: Atoms) -> dict[str, Comparison | None]:
    """The atom that a column is named after, or else those that compare it with a number, each with its comparison."""
    if atom := next(filter(None, map(atoms.find, endings(column))), None):
        return {atom: None}
    spellings = set(map(spelling, endings(column)))
    return {atom: parts for atom, parts in atoms.comparisons.items() if spelling(parts["column"]) in spellings}


class Labeller:
    """Reads the rows under one header.

    Attributes:
        bound: the places of the columns that state atoms; `stated` has those atoms.
        events: the places of the columns that name events.
        lists_atoms: whether the events could have named any atom, so that one which they leave out is false.
        truths: the truth values that the bound columns have held.
        true_keys: the other columns that are true in `row`, the first.
    """

    def __init__(self, header: Header, row: list[str], atoms: Atoms, options: Options) -> None:
        self.header = header
        self._atoms, self._options = atoms, options
        self.columns = columns = Columns(header, atoms, options)
        self.events = columns.having(Role.ACTIVITY, Role.EVENTS)
        others = {i: name for i, name in enumerate(header.names) if i not in self.events and name not in options.ignore}
        bound = [(i, *binding) for i, name in others.items() for binding in bindings_of(name, atoms).items()]
        flaglike = {index for index in others if truth(row[index]) is not None or is_missing(row[index])}
        flagged = {atom for index, atom, comparison in bound if not comparison and index in flaglike}
        # Beside a flag `lava`, a namesake such as `distance.lava`, with no truth value, is something else.
        self._flags = [(i, atom) for i, atom, parts in bound if not parts and (i in flaglike or atom not in flagged)]
        self._compared = [(index, parts) for index, atom, parts in bound if parts and atom not in flagged]
        self.bound = {index for index, _ in [*self._flags, *self._compared]}
        self.stated = {atom for _, atom, _ in bound}
        unread = [index for index in others if index not in self.bound and columns.roles[index] not in STRUCTURAL]
        self.true_keys = frozenset(others[index] for index in unread if row[index] == "True")
        self.truths: set[bool | None] = set()
        self.lists_atoms = False

        # A `label` beside flags may hold events, and so may the one column of names beside an episode or a time.
        are_labels = all(spelling(header.names[index]) in ("label", "labels") for index in self.events)
        self._is_guess = not self.events or (are_labels and bool(bound) and not options.events)
        if not (self.events or bound or header.is_partial) and len(unread) == 1 and columns.having(*STRUCTURAL):
            self.events = [index for index in unread if not _is_value(row[index])]

        # An atom with no column of its own may hide in one that is not read: in its cells, or under a name like it.
        self._loose = atoms.sought - self.stated
        self._searched = [index for index in unread if self._loose and index not in self.events]
        self._needle = re.compile("|".join(r"[\s_-]*".join(map(re.escape, spelling(atom))) for atom in self._loose))
        alike = {i: atoms.resembling(endings(others[i])[-1], words(others[i])) for i in flaglike & {*self._searched}}
        self._alike = [(index, atom) for index in alike for atom in alike[index] if atom in self._loose]

        self._places = [*self.events, *(index for index, _ in self._flags + self._alike)]
        self._pick, self._pick_searched = picker(self._places), picker(self._searched)
        self._read_cells = lru_cache(maxsize=4096)(self._read)  # a log repeats the same few cells

    def read(self, row: list[str]) -> tuple[list[Doubt], Label]:
        """The doubts about a row, and the atoms that hold in it."""
        outcomes = tuple([self._compare(row, *pair) for pair in self._compared]) if self._compared else ()
        doubts, label = self._read_cells(self._pick(row), outcomes)
        if self._searched and self._needle.search("\0".join(self._pick_searched(row)).casefold()):
            return [*doubts, *self._mentions(row, label)], label
        return doubts, label

    def _compare(self, row: list[str], index: int, comparison: Comparison) -> tuple[int, str, bool]:
        """The column, the atom, and whether it holds. An event need not have every attribute."""
        if (amount := number(row[index])) is None and (row[index].strip() or not self.events):
            raise self._unreadable(index, row[index], "which cannot be compared. Write a number, as 1234.5")
        holds = amount is not None and _RELATIONS[comparison["sign"]](amount, float(comparison["to"]))
        return index, comparison.string, holds

    def _read(self, picked: tuple[str, ...], outcomes: tuple[tuple[int, str, bool], ...]) -> tuple[list[Doubt], Label]:
        cells = {index: cell.strip() for index, cell in zip(self._places, picked, strict=False)}
        doubts: list[Doubt] = []
        likenesses, named = self._atoms.read_names(n for i in self.events for n in self._names(i, cells[i], doubts))
        doubts += [doubt for doubt in likenesses if doubt.atom in self._loose]
        self.lists_atoms |= not named.isdisjoint(self._atoms.all)
        values = [(index, atom, truth(cells[index])) for index, atom in self._flags]
        self.truths.update(value for _, _, value in values)
        label = named.union(atom for _, atom, value in [*values, *outcomes] if value)
        for index, atom, value in [*values, *outcomes]:
            if value is None and not self.events:
                raise self._unreadable(index, cells[index], "which is no truth value. Write 1 or 0, or true or false")
            if value is None and atom not in label:
                sign = "has a cell that is no truth value for" if cells[index] else "has an empty cell for"
                doubts.append(self._doubt(index, atom, sign, "Write 0 or 1 there", is_weak=True))
            elif value is False and atom in label:
                doubts.append(self._doubt(index, atom, "disagrees with another on", "Correct it", is_weak=False))
        for index, atom in self._alike:
            if truth(cells[index] or "0") is not False and atom not in label:
                doubts.append(self._doubt(index, atom, "may mean", "Use its name in the formula", is_weak=True))
        (self._atoms.named if self.header.is_partial else self._atoms.held).update(label & self._atoms.all)
        return doubts, label

    def _names(self, index: int, text: str, doubts: list[Doubt]) -> Label:
        """The names in a cell of events. An activity is one; any other cell is a list, if it can be read as one."""
        atoms, kind, column = self._atoms, self._options.cells, self.header.names[index]
        if spelling(text) == spelling(column):
            raise TraceError("the header appears again. Give each log a file, or add a column named episode.")
        is_list = kind == "list" or bool(_BRACKETED.fullmatch(text))
        self.lists_atoms |= is_list or not (self._is_guess or _is_value(text))
        is_name = kind == "name" or atoms.find(text) or (self.columns.roles[index] is Role.ACTIVITY and not is_list)
        if is_name or not text:
            return frozenset([text] if text else [])
        try:
            steps = parse_steps(text, atoms)
            if len(steps) > 1 or text.startswith("#"):
                raise TraceError(f"{brief(text)} is not one step. Give each a row, and write an empty one as {{}}.")
        except TraceError as error:
            if is_list or text.startswith("#") or any(map(atoms.find, re.findall(r"\w+", text))):
                raise TraceError(f"{error} If each cell is one name, pass --cells name.") from None
            return frozenset([text])
        names = frozenset().union(*steps)
        if not (is_list or re.search("[,;]", text) or spelling(column).endswith("s") or all(map(atoms.find, names))):
            question = f"whether cells of {brief(column)} with spaces are one name. Pass --cells name or --cells list."
            doubts += [Doubt(atom, question) for atom in map(atoms.find, sorted(names)) if atom]
        return names

    def _mentions(self, row: list[str], label: Label) -> Iterator[Doubt]:
        """A doubt for each atom that an unread cell names: alone, in a list, or as a key that is not false."""
        for index in self._searched:
            is_formula = spelling(self.header.names[index]) in ("task", "formula")  # whose atoms are no events
            for part in [row[index]] if is_formula else re.split(r"[,;|+&/{}\[\]()]", re.sub("[\"']", "", row[index])):
                name, _, value = part.replace("=", ":").partition(":")
                for atom in map(self._atoms.find, [part, value, "" if truth(value) is False else name]):
                    if atom and atom in self._loose and atom not in label:
                        yield self._doubt(index, atom, "names", "Read it with --column", bool(self._options.events))

    def _unreadable(self, index: int, cell: str, why: str) -> TraceError:
        return TraceError(f"the column {brief(self.header.names[index])} has {brief(cell)}, {why}, or --ignore it.")

    def _doubt(self, index: int, atom: str, sign: str, fix: str, is_weak: bool) -> Doubt:
        column = brief(self.header.names[index])
        return Doubt(atom, f"the column {column}, which {sign} {atom!r}. {fix}, or pass --ignore {column}.", is_weak)


def _is_value(cell: str) -> bool:
    """Whether a cell holds numbers or a truth value, which name no event."""
    return number(cell) is not None or truth(cell) is not None or cell == NUMBERS
