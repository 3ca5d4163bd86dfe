"""Prints the tables of the paper's networks in docs/results.md, from the kept results: python benchmarks/pairs.py"""

import json
from collections.abc import Iterable, Iterator
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from sattl_agents.reports.statistics import difference_interval
from sattl_agents.settings.flat import DEFAULTS
from sattl_envs.worlds.grid.tasks.families import PAPERS_CONTROLS

RESULTS = Path(__file__).parent / "results"
WORLDS = ("Minecraft", "MiniGrid")
SIZES = (7, 14, 22)
WALKERS = ("random", "blind")
PAPER = {  # its Tables 1 and 2: scores on test objects at those sizes, in Minecraft and in MiniGrid
    "mlp": ((21.1, 32.0, 37.8), (14.1, 21.1, 21.6)),
    "mlp-lg": ((24.7, 35.4, 41.3), (21.6, 24.6, 22.5)),
    "rn": ((3.2, 7.9, 8.3), (18.7, 27.5, 24.3)),
    "rn-lg": ((4.2, 11.5, 10.7), (21.8, 29.2, 25.1)),
    "mha": ((36.6, 45.8, 49.2), (9.2, 21.9, 22.7)),
    "mha-lg": ((31.6, 41.8, 51.5), (15.4, 24.0, 25.4)),
    "predinet": ((16.1, 31.9, 38.0), (15.9, 25.6, 24.1)),
    "predinet-lg": ((29.5, 51.7, 65.3), (26.1, 30.6, 29.7)),
    "brim": ((15.6, 26.5, 29.3), (15.1, 19.9, 20.0)),
    "resbrim": ((15.8, 39.6, 40.7), (16.7, 25.0, 25.3)),
    "brim-lg": ((26.4, 46.8, 58.4), (17.1, 26.8, 30.3)),
}
PAPERS_WALKER = ((3.7, 11.5, 11.1), (4.3, 9.5, 13.6))
ABLATIONS = {  # its Table 4, in Minecraft
    "bottleneck-4": (26.0, 60.4, 58.3),
    "bottleneck-16": (25.3, 49.4, 61.8),
    "bottleneck-64": (19.1, 35.2, 38.1),
    "bottleneck-256": (25.4, 33.2, 41.2),
    "not-task-agnostic": (23.0, 33.7, 44.4),
}
COLUMNS = ("Steps", "Seeds", "Clean, `train`", "Clean, `test`", "Avoid", "Return", "The paper's")
BY_SIZE = ("Clean", "Avoid", "Return")

Run = dict[str, Any]


class Gain(NamedTuple):
    """What latent goals add to a mean score on test objects, and the ends of its 95% interval."""

    mean: float
    low: float
    high: float


def result(run: Run, split: str, size: int, control: str | None = None, tasks: str | None = None) -> dict[str, Any]:
    """A run's scores in one cell. By default they are those on the usual tasks, truly shown."""
    cell = {"split": split, "size": size, "control": control, "tasks": tasks}
    return next(one for one in run["results"] if {key: one.get(key) for key in cell} == cell)


def by_seed(runs: list[Run], key: str, split: str, size: int, **cell: str) -> pd.Series:
    return pd.Series([result(run, split, size, **cell)[key] for run in runs])


def on_avoid_tasks(runs: list[Run], key: str, split: str, size: int) -> pd.Series:
    return pd.Series([result(run, split, size)["families"]["avoid"][key] for run in runs])


def percentages(*cells: pd.Series) -> str:
    return " / ".join(f"{100 * rates.mean():.0f}" for rates in cells)


def means(*cells: pd.Series) -> str:
    return " / ".join(f"{returns.mean():.1f}" for returns in cells)


def gain(plain: list[Run], latent: list[Run], size: int, key: str = "mean_return") -> Gain:
    with_goals, without = (by_seed(runs, key, "test", size) for runs in (latent, plain))
    return Gain(with_goals.mean() - without.mean(), *difference_interval(with_goals, without))


def gain_cells(plain: list[Run], latent: list[Run]) -> list[str]:
    return ["{:+.1f} ({:+.1f} to {:+.1f})".format(*gain(plain, latent, size)) for size in SIZES]


def control_cells(runs: list[Run], returned: str) -> list[str]:
    """Mean returns by size, for each instruction that the control shows."""
    return [
        means(*(by_seed(runs, returned, "test", size, control=shown) for size in SIZES)) for shown in PAPERS_CONTROLS
    ]


def scores(runs: list[Run], clean: str, returned: str) -> list[str]:
    """Means over the runs, under a player's keys for its clean success and its return."""
    return [
        percentages(by_seed(runs, clean, "train", SIZES[0])),
        percentages(*(by_seed(runs, clean, "test", size) for size in SIZES)),
        percentages(on_avoid_tasks(runs, clean, "test", SIZES[0])),
        means(*(by_seed(runs, returned, "test", size) for size in SIZES)),
    ]


def cells(runs: list[Run], published: tuple[float, ...]) -> list[str]:
    budget = [f"{runs[0]['steps'] / 1e6:.0f}M", str(len(runs))]
    return [*budget, *scores(runs, "clean_success", "mean_return"), " / ".join(map(str, published))]


def kept(*patterns: str) -> list[Run]:
    files = [file for pattern in patterns for file in sorted(RESULTS.glob(f"{pattern}.json"))]
    return [run for file in files for run in json.loads(file.read_text())["runs"]]


def walkers(name: str) -> list[Run]:
    return [run for run in kept("walkers") if run["name"] == name]


def runs_of(every: list[Run], world: str, net: str) -> list[Run]:
    there = [run for run in every if run["name"].startswith(world.lower())]
    return [run for run in there if run["settings"].get("net", DEFAULTS["net"]) == net]


def pair_rows(every: list[Run]) -> Iterator[list[str]]:
    for column, world in enumerate(WORLDS):
        for net, published in PAPER.items():
            yield [world * (net == "mlp"), f"`{net}`", *cells(runs_of(every, world, net), published[column])]
        baselines = walkers(world.lower())
        at_random = scores(baselines, "random_clean_success", "random_return")
        yield ["", "random walker", "", "", *at_random, " / ".join(map(str, PAPERS_WALKER[column]))]
        yield ["", "blind walker", "", "", *scores(baselines, "blind_clean_success", "blind_return"), ""]


def gain_rows(every: list[Run]) -> Iterator[list[str]]:
    """Those of the pairs that have three seeds."""
    for world, module in product(WORLDS, ("mlp", "predinet", "match")):
        plain, latent = (runs_of(every, world, net) for net in (module, f"{module}-lg"))
        if plain:
            yield [world, f"`{module}`", *gain_cells(plain, latent)]


def control_rows(every: list[Run]) -> Iterator[list[str]]:
    for net in ("predinet", "predinet-lg", "match", "match-lg"):
        yield [f"`{net}`", *control_cells(runs_of(every, "Minecraft", net), "mean_return")]
    for walker in WALKERS:  # neither reads what it is shown
        returns = [by_seed(walkers("minecraft"), f"{walker}_return", "test", size, control="true") for size in SIZES]
        yield [f"{walker} walker", means(*returns), "the same", "the same"]


def ablation_rows() -> Iterator[list[str]]:
    every = kept("ablations")
    for variant, published in ABLATIONS.items():
        runs = [run for run in every if f"-{variant}-seed" in run["name"]]
        yield [variant.replace("-", " "), *cells(runs, published)]


def split_rows(runs: list[Run], maps: str) -> Iterator[list[str]]:
    """Each run's scores on each split, and the walkers' on the same `maps`."""
    for split in ("train", "validation", "test"):
        for run in sorted(runs, key=lambda run: run["settings"]["net"]):
            yield [f"`{split}`", f"`{run['settings']['net']}`", *by_size(run, split, "clean_success", "mean_return")]
    (baselines,) = walkers(maps)
    for walker in WALKERS:  # in Minecraft, their scores are the same for every split
        yield ["any", f"{walker} walker", *by_size(baselines, "test", f"{walker}_clean_success", f"{walker}_return")]


def by_size(run: Run, split: str, clean: str, returned: str) -> list[str]:
    return [
        percentages(*(by_seed([run], clean, split, size) for size in SIZES)),
        percentages(*(on_avoid_tasks([run], clean, split, size) for size in SIZES)),
        means(*(by_seed([run], returned, split, size) for size in SIZES)),
    ]


def table(header: list[str], rows: Iterable[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def tables() -> list[str]:
    by_the_authors = [run for run in kept("regimes") if "-authors-" in run["name"]]
    by_our_recipes = kept("predinet", "match", "pairs/*")
    return [
        table(["World", "Network", *COLUMNS], pair_rows(by_our_recipes)),
        table(["World", "Module", *(f"Size {size}" for size in SIZES)], gain_rows(by_our_recipes)),
        table(["Player", *map(str.capitalize, PAPERS_CONTROLS)], control_rows(by_our_recipes)),
        table(["Variant", *COLUMNS], ablation_rows()),
        table(["Objects", "Player", *BY_SIZE], split_rows(kept("protocol"), "minecraft")),
        table(["Objects", "Player", *BY_SIZE], split_rows(by_the_authors, "minecraft-authors")),
    ]


if __name__ == "__main__":
    print(*tables(), sep="\n\n")
