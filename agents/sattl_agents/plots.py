"""Learning curves."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, PercentFormatter
from numpy.typing import NDArray

from sattl.errors import SattlError, require_known
from sattl_agents.evaluation.measures import CLEAN_SUCCESS, PREFIXES, RETURN, SUCCESS
from sattl_agents.runs.metrics import Row

FORMATS = (".png", ".svg", ".pdf")
STYLE = {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}
BASELINE_LINES: dict[str, dict[str, Any]] = {
    "random walker": {"color": "black", "linestyle": "dashed", "linewidth": 1.2},
    "blind walker": {"color": "dimgrey", "linestyle": "dashdot", "linewidth": 1.2},
    "planner": {"color": "black", "linestyle": "dotted", "linewidth": 1.5},
}
ENOUGH_SEEDS = 5  # for quartiles and intervals
HOW_CURVES_ARE_DRAWN = (
    "Each seed's curve is averaged over a twentieth of its length. The thick line is their median. Behind it is "
    f"each seed or, from {ENOUGH_SEEDS} seeds on, a band between their quartiles."
)


class NothingToPlot(SattlError):
    """No run has a point on its curves yet."""


def learning_curves(groups: Mapping[str, Sequence[list[Row]]], result: Mapping[str, Any]) -> Figure:
    """A line for each group of runs, and one for each baseline that the result of an evaluation has."""
    if not any(map(any, groups.values())):
        raise NothingToPlot("no run has reported yet, so there is nothing to plot")
    with rc_context(STYLE):  # type: ignore[arg-type]
        figure = Figure(figsize=(11, 3.6), layout="constrained")
        lines = {}
        levels = {}
        for axes, measure in zip(figure.subplots(1, 3), (SUCCESS, CLEAN_SUCCESS, RETURN), strict=True):
            for index, (name, runs) in enumerate(groups.items()):
                points = ([(row["steps"], row[measure.key]) for row in rows if measure.key in row] for rows in runs)
                if curves := [np.transpose(curve) for curve in points if curve]:
                    lines[name] = _draw_group(axes, curves, index)
            for name, prefix in PREFIXES.items():
                if (level := result.get(measure.of(prefix))) is not None:
                    levels[name] = axes.axhline(level, **BASELINE_LINES[name])
            axes.set(title=measure.title.capitalize(), xlabel="Training steps")
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
            if measure.is_rate:
                axes.set_ylim(-0.02, 1.03)
                axes.yaxis.set_major_formatter(PercentFormatter(1))
        if handles := lines and lines | levels:
            figure.legend(handles.values(), handles.keys(), loc="outside lower center", ncols=6, frameon=False)
        else:
            figure.suptitle("The curves begin once the first episodes have all ended, and they have not.")
    return figure


def smoothed(values: NDArray) -> NDArray:
    """A centred moving average over a twentieth of the points, which narrows towards the ends."""
    places = np.arange(len(values))
    totals = np.r_[0, np.cumsum(values)]
    starts, ends = np.clip([places - len(values) // 40, places + len(values) // 40 + 1], 0, len(values))
    return (totals[ends] - totals[starts]) / (ends - starts)


def _draw_group(axes: Axes, curves: list[NDArray], index: int) -> Line2D:
    """Draw the median of some runs' curves as far as the shortest goes, and their spread. Returns the median's line."""
    steps = min(curves, key=lambda curve: curve[0, -1])[0]
    colour = f"C{index}"
    seeds = np.array([np.interp(steps, at, smoothed(values)) for at, values in curves])
    low, middle, high = np.percentile(seeds, (25, 50, 75), axis=0)
    if len(seeds) >= ENOUGH_SEEDS:
        axes.fill_between(steps, low, high, color=colour, alpha=0.2, linewidth=0)
    else:
        axes.plot(steps, seeds.T, color=colour, alpha=0.4, linewidth=0.7)
    dashes = ("-", "--", ":")[index // 10 % 3]
    marker = "." if len(steps) < 3 else ""
    return axes.plot(steps, middle, color=colour, linestyle=dashes, linewidth=2, marker=marker)[0]


def encode(figure: Figure, path: Path) -> bytes:
    """The figure in the format that the path's suffix names."""
    require_known("picture format", path.suffix.lower(), FORMATS)
    buffer = io.BytesIO()
    with rc_context({"pdf.fonttype": 42}):  # publishers refuse the default, Type 3
        figure.savefig(buffer, format=path.suffix[1:].lower(), dpi=120)
    return buffer.getvalue()
