"""Bar charts of a study's summary."""

import numpy as np
import pandas as pd
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from sattl_agents.plots import STYLE


def bar_chart(summary: pd.DataFrame, networks: list[str]) -> Figure:
    """Clean success by size, a panel per split, with 95% intervals over seeds."""
    with rc_context(STYLE):  # type: ignore[arg-type]
        figure = Figure(figsize=(11, 3.6), layout="constrained")
        splits, width, handles = summary.groupby("split", sort=False), 0.8 / len(networks), {}
        for axes, (split, part) in zip(
            figure.subplots(1, len(splits), squeeze=False, sharey=True)[0], splits, strict=True
        ):
            sizes = sorted(set(part["size"]))
            places = np.arange(len(sizes))
            for index, network in enumerate(networks):
                bars = part[part["network"] == network].set_index("size").reindex(sizes)
                style = {"color": f"C{index}", "hatch": "//" * (index // 10), "error_kw": {"linewidth": 1}}
                left = places - 0.4 + (index + 0.5) * width
                handles[network] = axes.bar(left, bars["clean_success"], width, yerr=bars["clean_success_ci"], **style)
            chance = part.groupby("size")["random_clean_success"].mean()
            handles["random walker"] = axes.hlines(chance, places - 0.45, places + 0.45, "black", "dashed")
            axes.set(title=", ".join(filter(None, ["Clean success", split])), xticks=[], ylim=(0, 1))
            if any(sizes):  # a user's environment has none
                axes.set(xlabel="Map size", xticks=places, xticklabels=sizes)
            axes.yaxis.set_major_formatter(PercentFormatter(1))
        figure.legend(handles.values(), handles.keys(), loc="outside lower center", ncols=5, frameon=False)
    return figure
