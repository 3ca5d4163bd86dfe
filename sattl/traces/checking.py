"""Checks traces as they stream past, in constant memory."""

from collections.abc import Callable, Container, Iterable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple, Protocol

from sattl.errors import LimitError, TraceError
from sattl.logic.dialects import write_ltlf
from sattl.logic.labels import Label
from sattl.logic.ltlf import Ltlf
from sattl.traces.items import BLANK, Doubt, Item, Start

Result = dict[str, Any]

_TEXT_LENGTH = 100_000


class Check(Protocol):
    """The verdict on one trace, which is given a step at a time."""

    @property
    def steps(self) -> int: ...

    def fork(self) -> "Check":
        """A copy whose verdict goes on independently."""

    def step(self, label: Label, end: bool) -> None: ...

    def result(self) -> Result: ...


def check_traces(items: Iterable[Item], new_check: Callable[[], Check], named: Container[str] = ()) -> Iterator[Result]:
    """A result for each trace in a reader's items, with its `name`, as `Start` has it.

    After the last, it raises if a doubt could change a verdict. `named` has by then the atoms that the file names.
    """
    unsettled: dict[Doubt, int] = {}
    trace = _Trace(new_check(), Start(0, ()))
    step = trace.check.step  # or `trace.step`, which is slower, once the trace has rivals
    last = None  # each step is held back until the next arrives, to know which one ends the trace
    for item in items:
        if isinstance(item, frozenset):
            if last is not None:
                step(last, False)
            last = item
        elif isinstance(item, Start):
            if last is not None or trace.start.is_empty:
                yield trace.close(last, unsettled)
            trace = _Trace(new_check(), item)
            step = trace.check.step
            last = None
        elif last is not None and not (item.is_weak and item.atom in named):
            trace.doubt(item)
            step = trace.step
    yield trace.close(last, unsettled)
    for doubt, number in unsettled.items():
        if not (doubt.is_weak and doubt.atom in named):
            raise TraceError(f"from step {number} of a trace, the verdict depends on {doubt.question}")


@lru_cache(maxsize=256)
def printable(formula: Ltlf, dialect: str) -> str:
    """A part of a formula as a result holds it."""
    try:
        return write_ltlf(formula, dialect, _TEXT_LENGTH)
    except LimitError:
        return "a part too long to print"


class _Rival(NamedTuple):
    """A copy of a check that reads the trace in another way, from the step of `doubt` on."""

    check: Check
    doubt: Doubt
    step: int
    flipped: set[str]  # the atoms that it reads the other way at the step in hand


class _Trace:
    """A trace's check and its rivals: one for the blank lines, one for each atom, one for all strong doubts."""

    def __init__(self, check: Check, start: Start) -> None:
        self.check = check
        self.start = start
        self.rivals: dict[object, _Rival] = {}
        self.blanks = 0  # lines since the step in hand

    def doubt(self, doubt: Doubt) -> None:
        own: object = BLANK if doubt == BLANK else (doubt.atom, doubt.is_weak)
        for key in [own] if doubt == BLANK or doubt.is_weak else [own, "all"]:
            if key not in self.rivals:
                self.rivals[key] = _Rival(self.check.fork(), doubt, self.check.steps + 1, set())
            if key != BLANK:
                self.rivals[key].flipped.add(doubt.atom)
        self.blanks += doubt == BLANK

    def step(self, label: Label, end: bool) -> None:
        self.check.step(label, end)
        for rival in self.rivals.values():
            rival.check.step(label ^ rival.flipped, end)
            rival.flipped.clear()
        for _ in range(0 if end else self.blanks):  # blank lines after the last step are nothing
            self.rivals[BLANK].check.step(frozenset(), False)
        self.blanks = 0

    def close(self, last: Label | None, unsettled: dict[Doubt, int]) -> Result:
        """The result. The doubt of each rival that disagrees with it is added to `unsettled`, with its step."""
        if last is not None:
            self.step(last, True)
        result = {"name": self.start.name, **self.check.result()}
        for rival in self.rivals.values():
            if rival.check.result()["satisfied"] != result["satisfied"]:
                unsettled.setdefault(rival.doubt, rival.step)
        return result
