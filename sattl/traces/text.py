"""Traces as text: a step per line."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

from sattl.errors import TraceError
from sattl.logic.labels import Label
from sattl.traces.items import Item, Mark
from sattl.traces.names import Names


def read_text_trace(lines: Iterable[str], names: Names) -> Iterator[Item]:
    @lru_cache(maxsize=4096)
    def items(line: str) -> list[Label] | list[Mark]:
        if not line.replace(",", "").replace(";", "").strip():
            return [Mark.BLANK]
        steps = names.steps(line)
        names.notice(frozenset().union(*steps))
        return steps

    number = 0
    try:
        for number, line in enumerate(lines, 1):  # noqa: B007
            yield from items(line)
    except TraceError as error:
        raise TraceError(f"line {number}: {error}") from None
