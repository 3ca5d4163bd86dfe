"""Checks traces as they stream past, in constant memory."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol

from sattl.errors import TraceError
from sattl.logic.labels import Label
from sattl.traces.items import Item, Mark

Result = dict[str, Any]
_EMPTY: Label = frozenset()


class Check(Protocol):
    @property
    def steps(self) -> int: ...

    def fork(self) -> "Check":
        """A copy whose verdict goes on independently."""

    def step(self, label: Label, end: bool) -> None: ...

    def result(self) -> Result: ...


def check_traces(items: Iterable[Item], new_check: Callable[[], Check]) -> Iterator[Result]:
    """A result for each trace in a reader's items, with its `name`, as `Start` has it, and its `skipped_blanks`."""
    trace = _Trace(new_check())
    for item in items:
        if isinstance(item, frozenset):
            trace.add(item)
        elif isinstance(item, Mark):
            trace.doubt(item)
        else:
            if trace.held is not None:
                yield trace.close()
            trace = _Trace(new_check(), item.name)
    yield trace.close()


class _Trace:
    """Holds each step back until the next arrives, to know which is the last.

    A blank line may be an empty step or nothing. So from the first one on, a copy of the check reads
    the blanks as steps, and the two must agree.
    """

    def __init__(self, check: Check, name: tuple[tuple[str, str], ...] = ()) -> None:
        self.check, self.name = check, name
        self.held: Label | None = None
        self.rival: _Trace | None = None
        self.blanks = self.waiting = 0  # those between steps, and those since the last step

    def add(self, label: Label) -> None:
        if self.waiting:
            self._count_blanks()
        if self.rival:
            self.rival.add(label)
        if self.held is not None:
            self.check.step(self.held, False)
        self.held = label

    def doubt(self, mark: Mark) -> None:
        self.waiting += self.held is not None or mark is Mark.EMPTY_CELL
        if mark is Mark.EMPTY_CELL:
            self._count_blanks()

    def close(self) -> Result:
        if self.held is not None:
            self.check.step(self.held, True)
        result = {"name": self.name, **self.check.result(), "skipped_blanks": self.blanks}
        if self.rival and self.rival.close()["satisfied"] != result["satisfied"]:
            raise TraceError(
                f"the verdict depends on whether the blank line after step {self.first_blank}, and any later "
                "ones, are steps. Write {} for a step with no atoms, and delete the other blank lines."
            )
        return result

    def _count_blanks(self) -> None:
        if self.rival is None:
            self.rival = _Trace(self.check.fork())
            self.rival.held, self.first_blank = self.held, self.check.steps + (self.held is not None)
        for _ in range(self.waiting):
            self.rival.add(_EMPTY)
        self.blanks, self.waiting = self.blanks + self.waiting, 0
