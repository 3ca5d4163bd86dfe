"""Runs the parts named on the command line, or all; writes results/PART.json and the plot of ratios."""

import json
import sys
from importlib import import_module
from pathlib import Path

from matplotlib.figure import Figure

from sattl.hardware import machine

PARTS = ("automaton", "dfa", "ltl", "worlds", "arenas", "training", "kernels", "replay", "scale", "audit")
RESULTS = Path(__file__).parent / "results"
PLOT = Path(__file__).parents[1] / "docs/images/speed.png"


def plot() -> None:
    files = [path for part in PARTS if (path := RESULTS / f"{part}.json").exists()]
    rows = [row for path in files for row in json.loads(path.read_text())["rows"] if row.get("plotted")][::-1]
    figure = Figure(figsize=(8, 1 + 0.32 * len(rows)), layout="constrained")
    axes = figure.subplots()
    names, ratios = ([row[key] for row in rows] for key in ("name", "ratio"))
    bars = axes.barh(names, [ratio - 1 for ratio in ratios], left=1, height=0.6, color="#2e6fdb")
    axes.bar_label(bars, [f"{ratio:,.{int(ratio < 10)}f}x" for ratio in ratios], padding=3)
    axes.set(xscale="log", xlim=(1, 2 * max(ratios)), xlabel="Our speed over the peer's")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(PLOT, dpi=100)


if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        rows = []
        for row in import_module(f"benchmarks.parts.{part}").rows():
            print(
                {key: float(f"{value:.4g}") if isinstance(value, float) else value for key, value in row.items()},
                flush=True,
            )
            rows.append(row)
        (RESULTS / f"{part}.json").write_text(json.dumps({"machine": machine(), "rows": rows}, indent=1) + "\n")
    plot()
