"""Takes a ratio in turns, so that a machine whose speed drifts treats both sides alike."""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

from sattl.bench.timing import seconds_per_call

Row = dict[str, Any]
Rate = Callable[[], float]

SIDES = Path(__file__).with_name("sides.py")


class Side(subprocess.Popen):
    """Spot or sattl in a process of its own, which answers the questions in sides.py."""

    def __init__(self, name: str) -> None:
        python = os.environ["SATTL_SPOT_PYTHON"] if name == "spot" else sys.executable
        super().__init__([python, SIDES, name], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def ask(self, *request: str) -> Any:
        print(json.dumps(request), file=self.stdin, flush=True)
        return json.loads(self.stdout.readline())


def rate(steps: int, call: Callable[[], object], budget: float = 0.3) -> Rate:
    return lambda: steps / seconds_per_call(call, budget)


def race(name: str, ours: Rate, peer: Rate, plotted: bool = False, turns: int = 5) -> Row:
    """`ours` and `peer` are the medians of the turns, in steps per second; `ratio` is the median of their ratios."""
    pairs = [(ours(), peer()) for _ in range(turns)]
    ratios = [mine / theirs for mine, theirs in pairs]
    medians = dict(zip(("ours", "peer"), map(median, zip(*pairs, strict=True)), strict=True))
    return {
        "name": name,
        **medians,
        "ratio": median(ratios),
        "lowest": min(ratios),
        "highest": max(ratios),
        "plotted": plotted,
    }
