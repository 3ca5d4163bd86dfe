"""Runs the CUDA tests, and times training on a GPU and on a CPU: python -m benchmarks.gpu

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

import torch

from benchmarks.parts.racing import Row
from benchmarks.parts.tasks import TASKS
from sattl.hardware import machine
from sattl_agents.bench import steps_per_second
from sattl_agents.recipe import Recipe
from sattl_agents.sources.user_code import split_settings

RESULTS = Path(__file__).parent / "results/gpu.json"
TEST_SECONDS, ALL_SECONDS = 300, 540
RECIPES = {
    "match-lg": {},
    "match-lg in minigrid": {"world": "minigrid"},
    **{net: {"net": net} for net in ("mlp-lg", "predinet-lg", "mha-lg", "brim-lg")},
    "rn-lg": {"net": "rn-lg", "envs": 64},
    "preset predinet": {"preset": "predinet"},
    "preset authors": {"preset": "authors"},
    "letters": {"world": "letters"},
    "zones": {"world": "zones"},
    "ppo on the lake": TASKS["lake"] | {"algorithm": "ppo"},
    "replay on the lake": TASKS["lake"] | {"algorithm": "replay"},
}
WAYS = {
    "gpu": {"device": "cuda"},
    "gpu in bfloat16": {"device": "cuda", "precision": "bfloat16"},
    "one core": {"device": "cpu"},
}
LEFT_OUT = {("rn-lg", "one core"), ("replay on the lake", "gpu in bfloat16")}  # too slow, and not offered


def run_tests() -> Row:
    command = [sys.executable, "-m", "pytest", "-q", "-n", "8", "--tb=short", "-k", "cuda", "tests/sattl_agents"]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=TEST_SECONDS, check=False)
    except subprocess.TimeoutExpired:
        return {"name": "tests", "error": f"not done in {TEST_SECONDS} seconds"}
    return {"name": "tests", "error" if done.returncode else "summary": done.stdout[-4000:]}


def time_training(recipe: str, way: str) -> Row:
    row: Row = {"name": recipe, "way": way}
    settings, code = split_settings({"threads": 1, "precision": "float32"} | RECIPES[recipe] | WAYS[way])
    gc.collect()  # what the last row left on the GPU
    torch.cuda.reset_peak_memory_stats()
    try:
        row["steps_per_second"] = round(steps_per_second(Recipe.of(**settings), 1.5, code))
    except Exception:
        row["error"] = traceback.format_exc()
    return row | {"peak_gpu_mb": torch.cuda.max_memory_allocated() >> 20}


def rows() -> Iterator[Row]:
    deadline = time.monotonic() + ALL_SECONDS
    yield run_tests()
    for recipe, way in product(RECIPES, WAYS):
        if time.monotonic() < deadline and (recipe, way) not in LEFT_OUT:
            yield time_training(recipe, way)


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
