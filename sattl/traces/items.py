"""What readers yield: labels, with the beginnings of traces and blank lines between them."""

from enum import Enum
from typing import NamedTuple

from sattl.logic.labels import Label


class Mark(Enum):
    """A place that may be an empty step, or nothing."""

    BLANK = "a blank line"  # at either end of a trace, it is nothing
    EMPTY_CELL = "an empty cell"  # even there, it may be a step


class Start(NamedTuple):
    """The steps that follow belong to this trace."""

    order: int  # of its first step among those of the file's traces
    name: tuple[tuple[str, str], ...]  # such as (("episode", "7"),)


Item = Label | Mark | Start
