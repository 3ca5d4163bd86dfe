"""The tables of a report, as rows of text. `results` is always some rows of `Frames.results` or `Frames.families`."""

import math
from collections.abc import Iterable

import numpy as np
import pandas as pd

from sattl_agents.evaluation.measures import CLEAN_SUCCESS, PREFIXES, Measure
from sattl_agents.plots import ENOUGH_SEEDS
from sattl_agents.reports.statistics import half_interval

Table = list[list[str]]  # the first row is the header


def over_seeds(values: pd.Series, measure: Measure) -> str:
    """The seeds' values as a cell of a table: their mean, then each if they are few, or else Student's 95% interval."""
    if values.empty:
        return ""
    scaled = 100 * values if measure.is_rate else values
    show = "{:.1f}".format if measure.is_rate else "{:.2f}".format
    mean = scaled.mean()
    if len(values) == 1:
        return show(mean)
    if len(values) < ENOUGH_SEEDS:
        return f"{show(mean)} ({' / '.join(map(show, scaled))})"
    ends = mean + np.array([-1, 1]) * half_interval(scaled)
    low, high = ends.clip(0, 100) if measure.is_rate else ends
    return f"{show(mean)} ({show(low)} to {show(high)})"


def how_to_read(results: pd.DataFrame, cell: list[str]) -> str:
    """The sentences of a caption that say what `over_seeds` shows, when results are grouped by the columns `cell`."""
    counts = set(results.groupby(["network", *cell]).size())
    notes = {
        "A lone number is from one seed.": 1 in counts,
        f"With under {ENOUGH_SEEDS} seeds an interval would say little, so each seed follows the mean, in brackets.": (
            any(1 < count < ENOUGH_SEEDS for count in counts)
        ),
        "A range in brackets is Student's 95% interval for the mean over seeds.": max(counts) >= ENOUGH_SEEDS,
    }
    return " ".join(note for note, applies in notes.items() if applies)


def by_network(results: pd.DataFrame, cell: list[str], measure: Measure) -> Table:
    """A row for each network and then for each baseline, and a column for each value of the columns `cell`."""
    order = {split: index for index, split in enumerate(dict.fromkeys(results["split"]))}
    results = results.sort_values(
        [key for key in ("split", "size") if key in cell],
        key=lambda column: column.map(order) if column.name == "split" else column,
        kind="stable",
    )
    cells = list(results.groupby(cell, sort=False))
    rows = [["network", "seeds", *(_joined(key) or "mean" for key, _ in cells)]]
    for network, seeds in results.sort_index().groupby("network", sort=False)["run"].nunique().items():
        values = (part.loc[part["network"] == network, measure.key] for _, part in cells)
        rows.append([str(network), str(seeds), *(over_seeds(one, measure) for one in values)])
    for name, prefix in PREFIXES.items():
        key = measure.of(prefix)
        if results[key].notna().any():  # a baseline is the same for every seed, so one is shown
            rows.append([name, "", *(over_seeds(part[key].dropna()[:1], measure) for _, part in cells)])
    return rows


def by_formula(results: pd.DataFrame) -> Table:
    """A row for each formula that was scored by itself, and for each network and cell."""
    rows = [["formula", "network", "seeds", "clean success (%)", "random walker (%)", "steps", "fewest steps"]]
    for (formula, *condition, tasks), part in results.groupby(
        ["formula", "network", "split", "size", "tasks"], sort=False
    ):
        steps = ("" if math.isnan(mean) else f"{mean:.2f}" for mean in part[["mean_steps", "fewest_steps"]].mean())
        success = over_seeds(part["clean_success"], CLEAN_SUCCESS)
        random_success = f"{100 * part['random_clean_success'].mean():.1f}"
        name = _joined([*condition, tasks.removeprefix("each").strip()])
        rows.append([formula, name, str(len(part)), success, random_success, *steps])
    return [rows[0], *sorted(rows[1:], key=lambda row: [*results["formula"]].index(row[0]))]


def gains_table(gains: pd.DataFrame) -> Table:
    """`Frames.gains`, rounded."""
    rows = [["module", "maps", "return without latent goals", "gain with them"]]
    for row in gains.itertuples():
        names = _joined([row.module, row.variant]), _joined([row.split, row.size, row.tasks])
        rows.append([*names, f"{row.standard_return:.2f}", f"{row.gain:.2f} ({row.low:.2f} to {row.high:.2f})"])
    return rows


def anova_table(anova: pd.DataFrame) -> Table:
    """`Frames.anova`, rounded."""
    rows = [["split", "observation", "effect", "df", "F", "critical F", "p"]]
    for row in anova.itertuples():
        figures = f"{row.df:.0f}, {row.residual_df:.0f}", f"{row.F:.2f}", f"{row.critical_F:.2f}", f"{row.p:.2g}"
        rows.append([_joined([row.split, row.variant]), row.unit, row.effect, *figures])
    return rows


def _joined(parts: Iterable[object]) -> str:
    return " ".join(map(str, filter(None, parts)))
