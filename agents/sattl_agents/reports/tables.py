"""A study's results as rows of text. The first row is the header."""

import math
from collections.abc import Iterable

import numpy as np
import pandas as pd

from sattl_agents.evaluation.measures import CLEAN_SUCCESS, PREFIXES, Measure
from sattl_agents.plots import ENOUGH_SEEDS
from sattl_agents.reports.statistics import half_interval

Table = list[list[str]]


def over_seeds(values: pd.Series, measure: Measure) -> str:
    """The mean, and then each value if they are few, or else Student's 95% interval."""
    if values.empty:
        return ""
    scaled, digits = (100 * values, 1) if measure.is_rate else (values, 2)
    shown, between = scaled.to_numpy(), " / "
    if len(values) >= ENOUGH_SEEDS:
        ends = scaled.mean() + np.array([-1, 1]) * half_interval(scaled)
        shown, between = ends.clip(0, 100) if measure.is_rate else ends, " to "
    detail = between.join(f"{value:.{digits}f}" for value in shown)
    return f"{scaled.mean():.{digits}f}" + f" ({detail})" * (len(values) > 1)


def how_to_read(results: pd.DataFrame, cell: list[str]) -> str:
    """What `over_seeds` shows of these results, in words."""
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
    """A column for each value of the keys in `cell`, and the yardsticks below the networks."""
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
        if results[key := measure.of(prefix)].notna().any():
            rows.append([name, "", *(over_seeds(part[key].dropna()[:1], measure) for _, part in cells)])
    return rows


def by_formula(results: pd.DataFrame) -> Table:
    rows = [["formula", "network", "seeds", "clean success (%)", "random walker (%)", "steps", "fewest steps"]]
    for (formula, *who, tasks), part in results.groupby(["formula", "network", "split", "size", "tasks"], sort=False):
        steps = ("" if math.isnan(mean) else f"{mean:.2f}" for mean in part[["mean_steps", "fewest_steps"]].mean())
        rates = over_seeds(part["clean_success"], CLEAN_SUCCESS), f"{100 * part['random_clean_success'].mean():.1f}"
        rows.append([formula, _joined([*who, tasks.removeprefix("each").strip()]), str(len(part)), *rates, *steps])
    return [rows[0], *sorted(rows[1:], key=lambda row: [*results["formula"]].index(row[0]))]


def anova_table(anova: pd.DataFrame) -> Table:
    rows = [["split", "observation", "effect", "df", "F", "critical F", "p"]]
    for row in anova.itertuples():
        figures = f"{row.df:.0f}, {row.residual_df:.0f}", f"{row.F:.2f}", f"{row.critical_F:.2f}", f"{row.p:.2g}"
        rows.append([_joined([row.split, row.variant]), row.unit, row.effect, *figures])
    return rows


def _joined(parts: Iterable[object]) -> str:
    return " ".join(map(str, filter(None, parts)))
