"""Times a call, for `sattl bench` and for the benchmarks."""

import statistics
import time
from collections.abc import Callable
from typing import NamedTuple


class Measurement(NamedTuple):
    """One row of what `sattl bench` prints."""

    stage: str  # what was timed, such as "parse"
    case: str  # on which input
    value: float | None  # None if it was not run, and then `unit` says why
    unit: str


def seconds_per_call(call: Callable[[], object], budget: float) -> float:
    """The median of five batches of calls that fill about `budget` seconds, after one call to warm up."""
    began = time.perf_counter()
    call()
    calls = max(1, int(budget / 5 / (time.perf_counter() - began)))
    batches = []
    for _ in range(5):
        began = time.perf_counter()
        for _ in range(calls):
            call()
        batches.append((time.perf_counter() - began) / calls)
    return statistics.median(batches)
