"""Runs the parts named on the command line, or all; writes results/PART.json and the plot of ratios."""

import json
import sys
from importlib import import_module
from pathlib import Path

from matplotlib.figure import Figure

from sattl.hardware import machine

PARTS = ("automaton", "dfa", "worlds", "arenas", "training", "scale", "audit")
RESULTS = Path(__file__).parent / "results"
PLOT = Path(__file__).parents[1] / "docs/images/speed.png"


def plot() -> None:
    files = [path for part in PARTS if (path := RESULTS / f"{part}.json").exists()]
    rows = [row for path in files for row in json.loads(path.read_text())["rows"] if row.get("target")][::-1]
    figure = Figure(figsize=(10, 1 + 0.32 * len(rows)), layout="constrained")
    axes = figure.subplots()
    names, ratios, targets = ([row[key] for row in rows] for key in ("name", "ratio", "target"))
    colours = ["#12b76a" if ratio >= target else "#f79009" for ratio, target in zip(ratios, targets, strict=True)]
    axes.scatter(ratios, names, s=60, c=colours, zorder=3)
    axes.scatter(targets, names, s=140, c="black", marker="|", label="target")
    for name, ratio in zip(names, ratios, strict=True):
        axes.annotate(f"{ratio:,.{2 * (ratio < 10)}f}x", (1.02, name), xycoords=("axes fraction", "data"), va="center")
    axes.axvline(1, color="grey", linewidth=0.8)
    axes.set(xscale="log", xlabel="Our speed over the peer's (green: target met)")
    axes.grid(axis="y", alpha=0.3)
    axes.legend(loc="lower right")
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
