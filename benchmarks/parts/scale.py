"""Wall time and peak memory of whole commands, at a usual size and at ten times that."""

import gzip
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
import pyarrow.parquet

from benchmarks.parts.racing import Row
from sattl.bench.symbolic import avoid_tasks

# A small process in between, because a child starts with its parent's peak memory as its own.
WATCHER = """
import resource, subprocess, sys, time
resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))
began = time.perf_counter()
code = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL).returncode
print(code, time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""
STEP = "from sattl_envs.bench import stepper; step = stepper('sattl/MiniGrid-v0', {}); [step() for _ in range(20)]"


def watch(name: str, expected: int | tuple[int, ...], *arguments: object) -> Row:
    """Under a cap of 4 GB."""
    output = subprocess.check_output([sys.executable, "-c", WATCHER, sys.executable, *map(str, arguments)])
    code, seconds, megabytes = map(float, output.split())
    assert code in (expected if isinstance(expected, tuple) else [expected]), name
    return {"name": name, "seconds": seconds, "megabytes": megabytes}


def write_parquet(path: Path, steps: int) -> None:
    """One trace in a single group of rows, with a column of noise that does not compress."""
    flags = {"lava": np.zeros(steps, bool), "key": np.arange(steps) % 2 == 1, "door": np.zeros(steps, bool)}
    table = pyarrow.table(flags | {"speed": np.random.default_rng(0).random(steps)})
    pyarrow.parquet.write_table(table, path, row_group_size=steps)


def write_xes(path: Path, steps: int) -> None:
    """One trace, whose events have a name each."""
    pair = "".join(f'<event><string key="concept:name" value="{name}"/></event>\n' for name in ("wood", "key"))
    with gzip.open(path, "wt", compresslevel=1) as file:
        file.writelines(["<log><trace>\n", *[pair * 500] * (steps // 1000), "</trace></log>"])


def rows() -> Iterator[Row]:
    sattl = ("-m", "sattl")
    yield sorted(
        (watch("parse one task", 0, *sattl, "parse", "-lava U key") for _ in range(9)), key=lambda row: row["seconds"]
    )[4]
    with tempfile.TemporaryDirectory() as folder:
        formula, trace = Path(folder, "formula"), Path(folder, "trace")
        for tasks in (900, 9000):
            formula.write_text(avoid_tasks(tasks, ";"))
            trace.write_text("".join(f"g{i}\n" for i in range(tasks)))
            yield watch(f"check a chain of {tasks:,} tasks", 0, *sattl, "check", f"@{formula}", trace)
            yield watch(
                f"compile a chop chain of {tasks:,} tasks", 0, *sattl, "compile", f"@{formula}", "--semantics", "chop"
            )
        for atoms in (1000, 10_000):
            formula.write_text("F " + " | ".join(f"a{i}" for i in range(atoms)))
            yield watch(f"compile a goal of {atoms:,} atoms", 0, *sattl, "compile", f"@{formula}")
        yield watch("refuse a next-step chain of 40", 2, *sattl, "compile", avoid_tasks(40, ";"))
        for kind, head, lines in (("text", "", "{}\nwood, key\n"), ("csv", "lava,key,door\n", "0,0,0\n0,1,0\n")):
            for steps in (10**6, 10**7):
                trace.write_text(head + lines * (steps // 2))
                yield watch(f"check {steps:,} steps of {kind}", 1, *sattl, "check", "-lava U key ; F door", trace)
        for (kind, write), steps in product((("Parquet", write_parquet), ("gzipped XES", write_xes)), (10**6, 10**7)):
            write(trace, steps)
            yield watch(f"check {steps:,} steps of {kind}", 1, *sattl, "check", "-lava U key ; F door", trace)
        for shape, episode in (
            ("one after another", lambda step: step // 100),
            ("interleaved", lambda step: step % 1000),
        ):
            with trace.open("w") as file:
                file.write("episode,lava,key,door\n")
                file.writelines(f"{episode(step)},0,1,0\n" for step in range(10**6))
            yield watch(
                f"check 1,000,000 steps of episodes, {shape}",
                1,
                *sattl,
                "check",
                "-lava U key ; F door",
                trace,
                "--summary",
            )
    for count in (1024, 10_240):
        yield watch(f"1,000 steps in {count:,} environments", 0, "-c", STEP.format(count))
