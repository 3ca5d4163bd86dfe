"""Prints the tables of the paper's networks in docs/results.md, from the kept results: python benchmarks/pairs.py"""

import json
from collections.abc import Collection, Iterable, Iterator
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from sattl_agents.reports.statistics import difference_interval
from sattl_agents.settings.flat import DEFAULTS
from sattl_envs.worlds.grid.tasks.families import CONTROLS, PAPERS_CONTROLS

RESULTS = Path(__file__).parent / "results"
WORLDS = ("Minecraft", "MiniGrid")
SIZES = (7, 14, 22)
SPLITS = ("train", "validation", "test")
PREDINETS = ("predinet", "predinet-lg")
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
REGIMES = {
    "minecraft-predinet-lg-minecraft-learned": "Minecraft, learned encoder, `predinet-lg`",
    "minigrid-predinet-learned-plain": "MiniGrid, learned encoder, `predinet`",
    "minigrid-predinet-lg-learned": "MiniGrid, learned encoder, `predinet-lg`",
    "minigrid-predinet-lg-learned-raw-advantages": "The same, with raw advantages",
    "minigrid-predinet-spread-plain": "MiniGrid, spread encoder, `predinet`",
    "minigrid-predinet-lg-spread": "MiniGrid, spread encoder, `predinet-lg`",
}
DIFFERENCES = {"minecraft-predinet-lg-all": "The authors' recipe, with the spread encoder"}
COLUMNS = ("Steps", "Seeds", "Clean, `train`", "Clean, `test`", "Avoid", "Return", "The paper's")

Run = dict[str, Any]


class Gain(NamedTuple):
    """What latent goals add to a mean score on test objects, and the ends of its 95% interval."""

    mean: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.mean:+.1f} ({self.low:+.1f} to {self.high:+.1f})"


class Player(NamedTuple):
    """A network or a walker, with the runs that hold its scores, and its keys for clean success and return."""

    name: str
    runs: list[Run]
    clean: str = "clean_success"
    returned: str = "mean_return"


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
    return [str(gain(plain, latent, size)) for size in SIZES]


def scores(player: Player) -> list[str]:
    _, runs, clean, returned = player
    return [
        percentages(by_seed(runs, clean, "train", SIZES[0])),
        percentages(*(by_seed(runs, clean, "test", size) for size in SIZES)),
        percentages(on_avoid_tasks(runs, clean, "test", SIZES[0])),
        means(*(by_seed(runs, returned, "test", size) for size in SIZES)),
    ]


def cells(runs: list[Run], published: tuple[float, ...]) -> list[str]:
    budget = [f"{runs[0]['steps'] / 1e6:.0f}M", str(len(runs))]
    return [*budget, *scores(Player("", runs)), " / ".join(map(str, published))]


def kept(*patterns: str) -> list[Run]:
    files = [file for pattern in patterns for file in sorted(RESULTS.glob(f"{pattern}.json"))]
    return [run for file in files for run in json.loads(file.read_text())["runs"]]


def baselines(world: str) -> list[Run]:
    return [run for run in kept("walkers") if run["name"] == world.lower()]


def runs_of(every: list[Run], world: str, net: str) -> list[Run]:
    there = [run for run in every if run["name"].startswith(world.lower())]
    return [run for run in there if run["settings"].get("net", DEFAULTS["net"]) == net]


def networks(every: list[Run], world: str, nets: Iterable[str] = PREDINETS) -> list[Player]:
    return [Player(f"`{net}`", runs_of(every, world, net)) for net in nets]


def walkers(runs: list[Run]) -> list[Player]:
    """The two walkers, on the maps of these runs."""
    return [Player(f"{name} walker", runs, f"{name}_clean_success", f"{name}_return") for name in ("random", "blind")]


def pair_rows(every: list[Run]) -> Iterator[list[str]]:
    for column, world in enumerate(WORLDS):
        for net, published in PAPER.items():
            yield [world * (net == "mlp"), f"`{net}`", *cells(runs_of(every, world, net), published[column])]
        at_random, blind = walkers(baselines(world))
        yield ["", at_random.name, "", "", *scores(at_random), " / ".join(map(str, PAPERS_WALKER[column]))]
        yield ["", blind.name, "", "", *scores(blind), ""]


def gain_rows(every: list[Run]) -> Iterator[list[str]]:
    """Those of the pairs that have three seeds."""
    for world, module in product(WORLDS, ("mlp", "predinet", "match")):
        plain, latent = (runs_of(every, world, net) for net in (module, f"{module}-lg"))
        if plain:
            yield [world, f"`{module}`", *gain_cells(plain, latent)]


def control_table(agents: list[Player], blind: list[Player], controls: Collection[str]) -> str:
    """Mean returns on test objects by size, for each instruction that is shown. The `blind` read none."""

    def returns(player: Player, shown: str) -> str:
        return means(*(by_seed(player.runs, player.returned, "test", size, control=shown) for size in SIZES))

    rows = [[agent.name, *(returns(agent, shown) for shown in controls)] for agent in agents]
    rows += [[walker.name, returns(walker, "true"), *["the same"] * (len(controls) - 1)] for walker in blind]
    return table(["Player", *map(str.capitalize, controls)], rows)


def true_and_swapped(runs: list[Run], split: str) -> str:
    """Clean success at the smallest size, with the true instruction and with its objects swapped."""
    rates = (by_seed(runs, "clean_success", split, SIZES[0], control=shown) for shown in ("true", "swapped"))
    return percentages(*rates)


def variant_table(study: str, variants: dict[str, str]) -> str:
    """Whether each run of a study reads its instruction, and its clean success, at the smallest size.

    Args:
        variants: each row's title, by its run's name less the seed.
    """
    runs = {run["name"].rpartition("-seed")[0]: [run] for run in kept(study)}

    def row(name: str) -> list[str]:
        clean = percentages(*(by_seed(runs[name], "clean_success", split, SIZES[0]) for split in SPLITS[:2]))
        return [variants[name], true_and_swapped(runs[name], "train"), clean]

    return table(["Run", "True / swapped, `train`", "Clean, `train` / `validation`"], map(row, variants))


def ablation_rows() -> Iterator[list[str]]:
    every = kept("ablations")
    for variant, published in ABLATIONS.items():
        runs = [run for run in every if f"-{variant}-seed" in run["name"]]
        yield [variant.replace("-", " "), *cells(runs, published)]


def split_table(agents: list[Player], blind: list[Player]) -> str:
    """Each agent's scores on each split. In Minecraft, those of the `blind` are the same for every split."""
    rows = [[f"`{split}`", agent.name, *by_size(agent, split)] for split in SPLITS for agent in agents]
    rows += [["any", walker.name, *by_size(walker, "test")] for walker in blind]
    return table(["Objects", "Player", "Clean", "Avoid", "Return"], rows)


def by_size(player: Player, split: str) -> list[str]:
    _, runs, clean, returned = player
    return [
        percentages(*(by_seed(runs, clean, split, size) for size in SIZES)),
        percentages(*(on_avoid_tasks(runs, clean, split, size) for size in SIZES)),
        means(*(by_seed(runs, returned, split, size) for size in SIZES)),
    ]


def table(header: list[str], rows: Iterable[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def tables() -> list[str]:
    ours, authors = kept("predinet", "match", "pairs/*"), kept("authors")
    in_minecraft = walkers(baselines("Minecraft"))
    return [
        split_table(networks(authors, "Minecraft"), walkers(authors)),
        control_table(networks(authors, "Minecraft"), walkers(authors), CONTROLS),
        variant_table("differences", DIFFERENCES),
        variant_table("regimes", REGIMES),
        split_table(networks(kept("protocol"), "Minecraft"), in_minecraft),
        table(["World", "Network", *COLUMNS], pair_rows(ours)),
        table(["World", "Module", *(f"Size {size}" for size in SIZES)], gain_rows(ours)),
        control_table(networks(ours, "Minecraft", (*PREDINETS, "match", "match-lg")), in_minecraft, PAPERS_CONTROLS),
        table(["Variant", *COLUMNS], ablation_rows()),
    ]


if __name__ == "__main__":
    print(*tables(), sep="\n\n")
