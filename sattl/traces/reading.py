"""Reads a trace file on one principle: before any verdict, every atom and every row is accounted for.

`labels` binds the atoms to columns, and `episodes` the rows to traces. What neither can settle is refused, or is passed
on as a `Doubt`, which `checking` refuses if it could change a verdict.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import chain, islice
from typing import cast

from sattl.errors import TraceError, suggestion
from sattl.traces.atoms import Atoms
from sattl.traces.columns import Options
from sattl.traces.episodes import Episodes, gathered
from sattl.traces.items import Doubt, Header, Item, Source, Start
from sattl.traces.labels import Labeller
from sattl.traces.sources.detection import open_source

_MOST_HEADERS = 1024  # remembered at once


@contextmanager
def read_file(path: str, kind: str | None, reader: "Reader") -> Iterator[Iterator[Item]]:
    """A file's items. Its format is `kind`, or else what the suffix says, or else what the content shows."""
    with open_source(path, kind, reader.atoms, reader.options) as source:
        yield reader.read(source)


class Reader:
    """Turns one source into the items that `check_traces` takes. `labellers` has how it read each header."""

    def __init__(self, atoms: Atoms, options: Options) -> None:
        self.atoms = atoms
        self.options = options
        self._episodes = Episodes(options)
        self.labellers: dict[Header, Labeller] = {}

    def read(self, source: Source) -> Iterator[Item]:
        """The items, each trace in one piece. A fault of the whole file is raised after the last."""
        items = self._items(source)
        items = chain(list(islice(items, 2)), items)  # by then, the columns are known
        return gathered(items) if any(labeller.columns.episode for labeller in self.labellers.values()) else items

    def _items(self, source: Source) -> Iterator[Item]:
        read_names = lru_cache(maxsize=4096)(self.atoms.read_names)
        place = self._episodes.place
        header, labeller = Header(()), None
        for entry in source:
            try:
                if type(entry) is list:
                    labeller = labeller or self._labeller(header, entry)
                    doubts, label = labeller.read(entry)
                    if not labeller.columns.is_one_trace and (start := place(labeller.columns, entry, label)):
                        yield start
                elif type(entry) is frozenset:
                    doubts, label = read_names(entry)
                elif isinstance(entry, Header):
                    header, labeller = entry, None
                    continue
                else:
                    yield self._episodes.begin_list(entry) if isinstance(entry, Start) else cast(Doubt, entry)
                    continue
            except TraceError as error:
                source.throw(error)  # which adds the line
            yield label
            if doubts:
                yield from doubts
        self._episodes.finish()
        self._require_columns(lists_names=read_names.cache_info().currsize > 0)

    def _labeller(self, header: Header, row: list[str]) -> Labeller:
        if header not in self.labellers:
            if len(self.labellers) == _MOST_HEADERS:
                self.labellers.popitem()
            self.labellers[header] = Labeller(header, row, self.atoms, self.options)
        return self.labellers[header]

    def _require_columns(self, lists_names: bool) -> None:
        """Each column that an option names must exist, and so must each atom's, unless the file lists what holds."""
        names = dict.fromkeys(name for header in self.labellers for name in header.names if name)
        self.options.require_columns(names)
        labellers = self.labellers.values()
        flags = set().union(*(labeller.truths for labeller in labellers))
        # JSON objects list what holds if no atom is ever false in them, and their keys come and go with what is true.
        are_sparse = False not in flags and (True in flags or len({one.true_keys for one in labellers}) > 1)
        lists_names |= any(one.lists_atoms or (one.header.is_partial and are_sparse) for one in labellers)
        for atom in sorted(self.atoms.sought.difference(self.atoms.named, *(one.stated for one in labellers))):
            compared = self.atoms.comparisons.get(atom)
            if names and (compared or not lists_names):
                raise TraceError(
                    f"there is no column for the atom {atom!r}. {suggestion(compared[1] if compared else atom, names)} "
                    f"If a column names events, pass it with --column; if the atom never holds, pass --absent {atom!r}."
                )
