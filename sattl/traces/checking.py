"""Checks traces as they stream past, in constant memory."""

from collections.abc import Callable, Container, Iterable, Iterator
from typing import Any, NamedTuple, Protocol

from sattl.errors import TraceError
from sattl.logic.labels import Label
from sattl.traces.items import BLANK, Doubt, Item, Start

Result = dict[str, Any]


class Check(Protocol):
    """The verdict on one trace, which is given a step at a time."""

    def fork(self) -> "Check":
        """A copy whose verdict goes on independently."""

    def step(self, label: Label, end: bool) -> None: ...

    def result(self) -> Result: ...


def check_traces(items: Iterable[Item], new_check: Callable[[], Check], named: Container[str] = ()) -> Iterator[Result]:
    """A result for each trace in a reader's items, with its `name`, as `Start` has it.

    After the last, it raises if a doubt could change a verdict. `named` has by then the atoms that the file names.
    """
    unsettled: dict[Doubt, int] = {}
    trace = _Trace(new_check())
    for item in items:
        if isinstance(item, frozenset):
            trace.add(item)
        elif isinstance(item, Start):
            if trace.last is not None:
                yield trace.close(unsettled)
            trace = _Trace(new_check(), item.name)
        elif not (item.is_weak and item.atom in named):
            trace.doubt(item)
    yield trace.close(unsettled)
    for doubt, step in unsettled.items():
        if not (doubt.is_weak and doubt.atom in named):
            raise TraceError(f"from step {step} of a trace, the verdict depends on {doubt.question}")


class _Trace:
    """Holds each step back until the next arrives, to know which is the last.

    Where the file could be read in another way, a copy of the check, a *rival*, reads it that way from then on. There
    is one for the blank lines, one for each doubted atom, and one for all the strong doubts at once.
    """

    def __init__(self, check: Check, name: tuple[tuple[str, str], ...] = ()) -> None:
        self.check, self.name = check, name
        self.last: Label | None = None
        self.length = 0
        self.rivals: dict[object, _Rival] = {}
        self.waiting = 0  # blank lines since the last step

    def add(self, label: Label) -> None:
        if self.rivals:
            for _ in range(self.waiting):
                self.rivals[BLANK].trace.add(frozenset())
            self.waiting = 0
            for rival in self.rivals.values():
                rival.trace.add(label ^ rival.flipped)
                rival.flipped.clear()
        if self.last is not None:
            self.check.step(self.last, False)
        self.last = label
        self.length += 1

    def doubt(self, doubt: Doubt) -> None:
        if doubt != BLANK:
            self._rival((doubt.atom, doubt.is_weak), doubt).flipped.add(doubt.atom)
            if not doubt.is_weak:
                self._rival("all", doubt).flipped.add(doubt.atom)
        elif self.last is not None:  # blank lines at either end of a trace are nothing
            self._rival(BLANK, BLANK)
            self.waiting += 1

    def close(self, unsettled: dict[Doubt, int]) -> Result:
        """The result. The doubt of each rival that disagrees with it is added to `unsettled`, with its step."""
        if self.last is not None:
            self.check.step(self.last, True)
        result = {"name": self.name, **self.check.result()}
        for rival in self.rivals.values():
            if rival.trace.close({})["satisfied"] != result["satisfied"]:
                unsettled.setdefault(rival.doubt, rival.step)
        return result

    def _rival(self, key: object, doubt: Doubt) -> "_Rival":
        if key not in self.rivals:
            trace = _Trace(self.check.fork())
            trace.last = self.last
            self.rivals[key] = _Rival(trace, doubt, self.length + 1, set())
        return self.rivals[key]


class _Rival(NamedTuple):
    trace: _Trace
    doubt: Doubt  # the first that it followed
    step: int  # of that doubt
    flipped: set[str]  # the atoms that it reads the other way at the next step
