"""What passes from a file's source to the reader, and from the reader to the checker."""

from collections.abc import Generator
from typing import NamedTuple

from sattl.logic.labels import Label


class Start(NamedTuple):
    """The steps that follow belong to this trace."""

    order: int  # of its first step among those of the file's traces
    name: tuple[tuple[str, str], ...]  # such as (("episode", "7"),)
    is_empty: bool = False  # the file lists it with no steps. Any other start that no step follows is dropped.


class Doubt(NamedTuple):
    """At the step before, the file could also be read with the opposite value of `atom`."""

    atom: str
    question: str  # completes "the verdict depends on", and gives the fix
    is_weak: bool = False  # it rests on a likeness, and is dropped if the file names the atom anywhere


class Header(NamedTuple):
    """The columns of the rows that follow."""

    names: tuple[str, ...]
    is_partial: bool = False  # other rows may have other columns, as JSON objects may
    is_in_case: bool = False  # the format itself says which case of an event log they belong to


BLANK = Doubt("", "whether blank lines are steps. Write {} for a step with no atoms, and delete the other blanks.")
Item = Label | Start | Doubt
Source = Generator[Header | list[str] | Item, None, None]  # a list is a row, with a cell of text for each column
