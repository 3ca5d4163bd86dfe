"""What this machine has."""

import os
import platform
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any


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
