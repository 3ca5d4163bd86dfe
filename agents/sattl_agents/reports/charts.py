"""The bar chart of a study's scores."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter, StrMethodFormatter

from sattl_agents.evaluation.measures import PREFIXES, Measure
from sattl_agents.plots import BASELINE_LINES, STYLE

_Legend = dict[str, Any]  # the bars of each network and the lines of each baseline, by name


def score_chart(results: pd.DataFrame, measure: Measure, networks: list[str]) -> Figure:
    """A panel for each split, with a group of bars for each map size. Each seed is a dot, over the bar of their mean.

    Args:
        results: rows of `Frames.results`.
        measure: what the bars show.
        networks: all of the study's networks, so that each has the same colour and place in every chart.
    """
    with rc_context(STYLE):  # type: ignore[arg-type]
        figure = Figure(figsize=(11, 3.6), layout="constrained")
        splits = results.groupby("split", sort=False)
        panels = figure.subplots(1, len(splits), squeeze=False, sharey=True)[0]
        legend: _Legend = {}
        for axes, (split, part) in zip(panels, splits, strict=True):
            legend |= _draw_panel(axes, part, measure, networks)
            axes.set_title(split)
        _set_score_axis(panels[0], measure)
        figure.legend(legend.values(), legend.keys(), loc="outside lower center", ncols=6, frameon=False)
    return figure


def _draw_panel(axes: Axes, results: pd.DataFrame, measure: Measure, networks: list[str]) -> _Legend:
    """Draw one split's bars, dots and baselines. Gives what the legend is to show."""
    sizes = sorted(set(results["size"]))
    width = 0.8 / len(networks)
    legend: _Legend = {}
    for (network, size), values in results.groupby(["network", "size"], sort=False)[measure.key]:
        index = networks.index(network)
        x = sizes.index(size) - 0.4 + (index + 0.5) * width
        colour = f"C{index}"
        hatch = "//" * (index // 10)  # the colours repeat after ten
        legend[network] = axes.bar(x, values.mean(), width, color=colour, alpha=0.45, hatch=hatch)
        offsets = np.linspace(-0.4, 0.4, len(values) + 2)[1:-1] * width
        axes.scatter(x + offsets, values, 16, colour, edgecolors="black", linewidths=0.4, clip_on=False, zorder=3)
    places = np.arange(len(sizes))
    for baseline, prefix in PREFIXES.items():
        levels = results.groupby("size")[measure.of(prefix)].mean()
        if levels.notna().any():
            legend[baseline] = axes.hlines(levels, places - 0.46, places + 0.46, **BASELINE_LINES[baseline])
    axes.set(xticks=[], xlim=(-0.6, len(sizes) - 0.4))
    if any(sizes):  # a user's environment has none
        axes.set(xlabel="Map size", xticks=places, xticklabels=sizes)
    return legend


def _set_score_axis(axes: Axes, measure: Measure) -> None:
    """Rates are in percent. Returns are logarithmic, since a random walker can lose 100 times what an agent wins."""
    if measure.is_rate:
        axes.set(ylabel=measure.title.capitalize(), ylim=(0, 1.03))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    else:
        axes.set_ylabel(f"{measure.title.capitalize()}, logarithmic past ±1")
        axes.set_yscale("symlog", linthresh=1)
        axes.autoscale(axis="y")
        axes.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
