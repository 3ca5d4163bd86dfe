"""Runs the CUDA tests, and times each network on a GPU and on one core: python -m benchmarks.gpu

It writes results/gpu.json as it goes, begins nothing new after nine minutes, and exits 1 if anything failed.
"""

import json
import subprocess
import sys
import time
import traceback
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import torch

from benchmarks.parts.racing import Row
from sattl.hardware import machine
from sattl_agents.bench import steps_per_second
from sattl_agents.recipe import Recipe

RESULTS = Path(__file__).parent / "results/gpu.json"
TEST_SECONDS, ALL_SECONDS = 300, 540
NETS = ("match-lg", "predinet-lg", "mlp-lg", "mha-lg", "brim-lg", "rn-lg")
WAYS = (("cuda", "float32"), ("cuda", "bfloat16"), ("cpu", "float32"))


def run_tests() -> Row:
    command = [sys.executable, "-m", "pytest", "-q", "-n", "4", "--tb=short", "-k", "cuda", "tests/sattl_agents"]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=TEST_SECONDS, check=False)
    except subprocess.TimeoutExpired:
        return {"name": "tests", "error": f"not done in {TEST_SECONDS} seconds"}
    return {"name": "tests", "error" if done.returncode else "summary": done.stdout[-4000:]}


def time_training(world: str, net: str, device: str, precision: str) -> Row:
    row: Row = {"name": f"{net} in {world}", "device": device, "precision": precision}
    torch.cuda.reset_peak_memory_stats()
    try:
        recipe = Recipe.of(world=world, net=net, device=device, precision=precision, threads=1)
        row["steps_per_second"] = steps_per_second(recipe, 2)
    except Exception:
        row["error"] = traceback.format_exc()
    return row | {"peak_gpu_mb": torch.cuda.max_memory_allocated() >> 20}


def rows() -> Iterator[Row]:
    deadline = time.monotonic() + ALL_SECONDS
    yield run_tests()
    for net, world, (device, precision) in product(NETS, ("minecraft", "minigrid"), WAYS):
        if time.monotonic() < deadline and (net, device) != ("rn-lg", "cpu"):  # where one update takes a minute
            yield time_training(world, net, device, precision)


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
