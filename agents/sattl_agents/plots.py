"""Learning curves."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from sattl.errors import SattlError, require_known
from sattl_agents.runs.metrics import Row

CURVES = {"success": "Success", "clean_success": "Clean success", "mean_return": "Return"}
STYLE = {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}


class NothingToPlot(SattlError):
    """No run has a point on its curves yet."""


def learning_curves(groups: Mapping[str, Sequence[list[Row]]]) -> Figure:
    """A line per group of runs: their median, and a band between their quartiles."""
    if not any(map(any, groups.values())):
        raise NothingToPlot("no run has reported yet, so there is nothing to plot")
    with rc_context(STYLE):  # type: ignore[arg-type]
        figure = Figure(figsize=(11, 3.6), layout="constrained")
        lines = {}
        for axes, (metric, title) in zip(figure.subplots(1, len(CURVES)), CURVES.items(), strict=True):
            for index, (name, runs) in enumerate(groups.items()):
                curves = [np.array([(r["steps"], r[metric]) for r in rows if metric in r]).T for rows in runs]
                if curves := [curve for curve in curves if curve.size]:
                    steps = min(curves, key=lambda curve: curve[0, -1])[0]
                    low, middle, high = np.percentile([np.interp(steps, *c) for c in curves], (25, 50, 75), axis=0)
                    style = {"linestyle": ("-", "--", ":")[index // 10 % 3], "marker": "." * (len(steps) < 3)}
                    (lines[name],) = axes.plot(steps, middle, color=f"C{index}", **style)
                    axes.fill_between(steps, low, high, color=f"C{index}", alpha=0.2, linewidth=0)
            axes.set(title=title, xlabel="Training steps")
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        if lines:
            figure.legend(lines.values(), lines.keys(), loc="outside lower center", ncols=4, frameon=False)
        else:
            figure.suptitle("The curves begin once the first episodes have all ended, and they have not.")
    return figure


def encode(figure: Figure, path: Path) -> bytes:
    """The figure in the format that the path's suffix names."""
    require_known("picture format", path.suffix.lower(), (".png", ".svg", ".pdf"))
    buffer = io.BytesIO()
    figure.savefig(buffer, format=path.suffix[1:].lower(), dpi=120)
    return buffer.getvalue()
