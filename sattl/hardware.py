"""What the computer that runs this has."""

import os
import platform
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path


def usable_cores() -> int:
    """How many cores this process may run on, which under a scheduler can be fewer than there are."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def machine() -> dict[str, str | int]:
    """The processor, the cores and the versions that a measurement should be reported with."""
    described: dict[str, str | int] = {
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
