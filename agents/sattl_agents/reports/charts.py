"""The chart of a study's scores."""

import numpy as np
import pandas as pd
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter, StrMethodFormatter

from sattl_agents.evaluation.measures import PREFIXES, Measure
from sattl_agents.plots import STYLE, YARDSTICK_LINES


def score_chart(results: pd.DataFrame, measure: Measure, networks: list[str]) -> Figure:
    """By size, with a panel per split. Each seed is a dot, over the bar of their mean."""
    with rc_context(STYLE):  # type: ignore[arg-type]
        figure = Figure(figsize=(11, 3.6), layout="constrained")
        splits, width, handles = results.groupby("split", sort=False), 0.8 / len(networks), {}
        panels = figure.subplots(1, len(splits), squeeze=False, sharey=True)[0]
        for axes, (split, part) in zip(panels, splits, strict=True):
            sizes = sorted(set(part["size"]))
            for (network, size), values in part.groupby(["network", "size"], sort=False)[measure.key]:
                index = networks.index(network)
                x, colour = sizes.index(size) - 0.4 + (index + 0.5) * width, f"C{index}"
                handles[network] = axes.bar(
                    x, values.mean(), width, color=colour, alpha=0.45, hatch="//" * (index // 10)
                )
                offsets = np.linspace(-0.4, 0.4, len(values) + 2)[1:-1] * width
                axes.scatter(
                    x + offsets, values, 16, colour, edgecolors="black", linewidths=0.4, clip_on=False, zorder=3
                )
            places = np.arange(len(sizes))
            for name, prefix in PREFIXES.items():
                if (levels := part.groupby("size")[measure.of(prefix)].mean()).notna().any():
                    handles[name] = axes.hlines(levels, places - 0.46, places + 0.46, **YARDSTICK_LINES[name])
            axes.set(title=split, xticks=[], xlim=(-0.6, len(sizes) - 0.4))
            if any(sizes):  # a user's environment has none
                axes.set(xlabel="Map size", xticks=places, xticklabels=sizes)
        panels[0].set_ylabel(measure.title.capitalize() + ", logarithmic past ±1" * (not measure.is_rate))
        if measure.is_rate:
            panels[0].set_ylim(0, 1.03)
        else:  # a walker can lose a hundred times what an agent wins
            panels[0].set_yscale("symlog", linthresh=1)
            panels[0].autoscale(axis="y")
        panels[0].yaxis.set_major_formatter(PercentFormatter(1) if measure.is_rate else StrMethodFormatter("{x:g}"))
        figure.legend(handles.values(), handles.keys(), loc="outside lower center", ncols=6, frameon=False)
    return figure
