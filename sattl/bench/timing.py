"""The stopwatch, and a description of the machine that it ran on."""

import os
import platform
import statistics
import time
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any, NamedTuple


class Measurement(NamedTuple):
    stage: str
    case: str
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


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def machine() -> dict[str, Any]:
    described = {
        "cpu": platform.processor() or platform.machine(),
        "cores": usable_cores(),
        "python": platform.python_version(),
    }
    with suppress(OSError, StopIteration):
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        described["cpu"] = next(line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    for package in ("sattl", "numpy", "torch"):
        with suppress(PackageNotFoundError):
            described[package] = version(package)
    return described
