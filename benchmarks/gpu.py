"""Runs the CUDA tests, and times each network on a GPU and on one core: python -m benchmarks.gpu

It writes results/gpu.json as it goes, begins nothing new after nine minutes, and exits 1 if anything failed.
"""

import gc
import json
import subprocess
import sys
import time
import traceback
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch

from benchmarks.parts.racing import Row
from sattl.hardware import machine
from sattl_agents.algorithms.catalogue import algorithm_kind
from sattl_agents.bench import steps_per_second
from sattl_agents.settings import Settings
from sattl_envs.worlds import WORLDS

RESULTS = Path(__file__).parent / "results/gpu.json"
TEST_SECONDS, ALL_SECONDS = 300, 540
CASES: list[dict[str, Any]] = [
    *({"world": world, "net": "match-lg"} for world in WORLDS),
    {"world": "minecraft", "net": "match-lg", "envs": 8192},
    *(
        {"world": world, "net": net, "preset": "predinet"}
        for net, world in product(("predinet-lg", "mlp-lg", "mha-lg", "brim-lg", "rn-lg"), WORLDS)
    ),
    {"world": "minecraft", "net": "predinet-lg", "preset": "paper"},
    {"world": "letters"},
    {"world": "zones", "algorithm": "ppo"},
]
WAYS = {  # the device, the precision, and whether updates are replayed
    "one core": ("cpu", "float32", False),
    "GPU, not replayed": ("cuda", "float32", False),
    "GPU": ("cuda", "float32", True),
    "GPU, bfloat16": ("cuda", "bfloat16", True),
}


def run_tests() -> Row:
    command = [sys.executable, "-m", "pytest", "-q", "-n", "8", "--tb=short", "-k", "cuda", "tests/sattl_agents"]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=TEST_SECONDS, check=False)
    except subprocess.TimeoutExpired:
        return {"name": "tests", "error": f"not done in {TEST_SECONDS} seconds"}
    return {"name": "tests", "error" if done.returncode else "summary": done.stdout[-4000:]}


def time_training(case: dict[str, Any], way: str) -> Row:
    row: Row = {"name": "training", "settings": case, "way": way}
    device, precision, replayed = WAYS[way]
    gc.collect()
    torch.cuda.reset_peak_memory_stats()
    try:
        settings = Settings.of(**case, device=device, precision=precision, threads=1)
        with patch.object(algorithm_kind(settings), "recordable", replayed):
            row["steps_per_second"] = round(steps_per_second(settings, 0.5))
    except Exception:
        row["error"] = traceback.format_exc()
    return row | {"peak_gpu_mb": torch.cuda.max_memory_allocated() >> 20}


def rows() -> Iterator[Row]:
    deadline = time.monotonic() + ALL_SECONDS
    yield run_tests()
    for case, way in product(CASES, WAYS):
        is_too_slow = way == "one core" and (case.get("net") == "rn-lg" or "envs" in case)
        if time.monotonic() < deadline and not is_too_slow:
            yield time_training(case, way)


def main() -> bool:
    """Whether anything failed."""
    found = []
    for row in rows():
        print(row, flush=True)
        found.append(row)
        record = {"machine": machine(), "gpu": torch.cuda.get_device_name(), "rows": found}
        RESULTS.write_text(json.dumps(record, indent=1) + "\n")
    return any("error" in row for row in found)


if __name__ == "__main__":
    sys.exit(main() if torch.cuda.is_available() else "PyTorch sees no CUDA device, so there is nothing to measure.")
