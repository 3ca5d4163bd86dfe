"""Takes a ratio in turns, so that a machine whose speed drifts treats both sides alike."""

from collections.abc import Callable
from statistics import median
from typing import Any

from sattl.bench.timing import seconds_per_call

Row = dict[str, Any]
Rate = Callable[[], float]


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
