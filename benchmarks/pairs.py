"""Prints the tables of the paper's networks in docs/results.md, from the kept results: python benchmarks/pairs.py"""

import json
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, Self

import pandas as pd

from sattl_agents.evaluation.measures import CLEAN_SUCCESS, PREFIXES, RETURN, Measure
from sattl_agents.reports.statistics import difference_interval
from sattl_agents.settings.flat import DEFAULTS
from sattl_envs.worlds.grid.tasks.families import CONTROLS, PAPERS_CONTROLS

RESULTS = Path(__file__).parent / "results"
WORLDS = ("Minecraft", "MiniGrid")
SIZES = (7, 14, 22)
SPLITS = ("train", "validation", "test")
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
    "Minecraft": {"minecraft-predinet-lg-minecraft-learned": "learned encoder, `predinet-lg`"},
    "MiniGrid": {
        "minigrid-predinet-learned-plain": "learned encoder, `predinet`",
        "minigrid-predinet-lg-learned": "learned encoder, `predinet-lg`",
        "minigrid-predinet-lg-learned-raw-advantages": "the same, with raw advantages",
        "minigrid-predinet-spread-plain": "spread encoder, `predinet`",
        "minigrid-predinet-lg-spread": "spread encoder, `predinet-lg`",
    },
}
DIFFERENCES = {
    "minecraft-predinet-lg-all": "`predinet-lg`, spread encoder",
    "minecraft-predinet-lg-no-entropy": "the same, with the printed entropy term",
}
PRETRAINED = {f"minecraft-{net}": f"`{net}`, pretrained encoder" for net in ("predinet", "predinet-lg")}
PARTS = {
    "minecraft-predinet-lg-preset": "`--preset predinet`",
    "minecraft-predinet-lg-not-gentle": "without `--gentle`",
    "minecraft-predinet-lg-encoder-trained-along": "with the encoder trained along",
    "minecraft-predinet-lg-encoder-pretrained": "with the encoder pretrained on reach tasks for 2M steps, and frozen",
    "minecraft-predinet-lg-paper": "`--preset paper`, with that encoder",
}
COLUMNS = ("Steps", "Seeds", "Clean, `train`", "Clean, `test`", "Avoid", "Return", "The paper's")

Run = dict[str, Any]  # as benchmarks/experiments.py keeps it
Result = dict[str, Any]  # a run's scores in one cell


class Gain(NamedTuple):
    """What latent goals add to a mean score on test objects, and the ends of its 95% interval."""

    mean: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.mean:+.1f} ({self.low:+.1f} to {self.high:+.1f})"


class Player(NamedTuple):
    """A network or a walker, with the runs that hold its scores. Each score is a series, with a value for each run."""

    name: str
    runs: list[Run]
    prefix: str = ""  # of a walker's keys

    def clean(self, split: str, size: int, **cell: str) -> pd.Series:
        """Clean success, in percent."""
        return 100 * self._series(CLEAN_SUCCESS, self.results(split, size, **cell))

    def avoiding(self, split: str, size: int) -> pd.Series:
        """Clean success on avoid tasks, in percent."""
        return self.clean_in_family("avoid", split, size)

    def clean_in_family(self, family: str, split: str, size: int) -> pd.Series:
        """Clean success on one family of tasks, in percent."""
        return 100 * self._series(CLEAN_SUCCESS, [one["families"][family] for one in self.results(split, size)])

    def returns(self, split: str, size: int, **cell: str) -> pd.Series:
        return self._series(RETURN, self.results(split, size, **cell))

    def results(self, split: str, size: int, control: str | None = None, tasks: str | None = None) -> list[Result]:
        """Each run's scores in one cell. By default they are those on the usual tasks, truly shown."""
        cell = {"split": split, "size": size, "control": control, "tasks": tasks}
        return [next(one for one in run["results"] if {key: one.get(key) for key in cell} == cell) for run in self.runs]

    def _series(self, measure: Measure, results: list[Result]) -> pd.Series:
        key = measure.of(self.prefix) if self.prefix else measure.key
        return pd.Series([result[key] for result in results])


class Pair(NamedTuple):
    """One central module, without latent goals and with them."""

    plain: Player
    latent: Player

    @classmethod
    def of(cls, runs: list[Run], world: str, module: str) -> Self:
        return cls(network(runs, world, module), network(runs, world, f"{module}-lg"))

    def gain(self, size: int, score: Callable[[Player, str, int], pd.Series] = Player.returns) -> Gain:
        without, with_goals = (score(player, "test", size) for player in self)
        return Gain(with_goals.mean() - without.mean(), *difference_interval(with_goals, without))


def kept(*patterns: str) -> list[Run]:
    files = [file for pattern in patterns for file in sorted(RESULTS.glob(f"{pattern}.json"))]
    return [run for file in files for run in json.loads(file.read_text())["runs"]]


def network(runs: list[Run], world: str, net: str) -> Player:
    there = [run for run in runs if run["name"].startswith(world.lower())]
    return Player(f"`{net}`", [run for run in there if run["settings"].get("net", DEFAULTS["net"]) == net])


def variants(study: str, titles: dict[str, str]) -> list[Player]:
    """A player for each of `titles`, whose keys are the names of the study's runs, less their seeds."""
    runs = kept(study)
    return [
        Player(title, [run for run in runs if run["name"].rpartition("-seed")[0] == name])
        for name, title in titles.items()
    ]


def walkers(runs: list[Run]) -> list[Player]:
    """The two walkers, on the maps of these runs."""
    return [Player(name, runs, PREFIXES[name]) for name in ("random walker", "blind walker")]


def walkers_in(world: str) -> list[Player]:
    """The two walkers, on a world's usual maps."""
    return walkers([run for run in kept("walkers") if run["name"] == world.lower()])


def means(scores: Iterable[pd.Series], digits: int = 0) -> str:
    return " / ".join(f"{one.mean():.{digits}f}" for one in scores)


def table(header: Collection[str], rows: Iterable[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def true_and_swapped(player: Player, split: str) -> str:
    """Clean success at the smallest size, with the true instruction and with its objects swapped."""
    return means(player.clean(split, SIZES[0], control=shown) for shown in ("true", "swapped"))


def spread(agent: Player) -> str:
    """The interquartile range of the numbers that an agent's encoder gives Minecraft's training objects."""
    features = pd.Series(agent.runs[0]["object_features"])
    return f"{features.quantile(0.75) - features.quantile(0.25):.2f}"


def scores(player: Player) -> list[str]:
    return [
        means([player.clean("train", SIZES[0])]),
        means(player.clean("test", size) for size in SIZES),
        means([player.avoiding("test", SIZES[0])]),
        means((player.returns("test", size) for size in SIZES), 1),
    ]


def cells(agent: Player, published: tuple[float, ...]) -> list[str]:
    budget = [f"{agent.runs[0]['steps'] / 1e6:.0f}M", str(len(agent.runs))]
    return [*budget, *scores(agent), " / ".join(map(str, published))]


def network_rows(runs: list[Run]) -> Iterator[list[str]]:
    """A row for each of the paper's networks that has runs, and for each walker."""
    for column, world in enumerate(WORLDS):
        trained = {net: agent for net in PAPER if (agent := network(runs, world, net)).runs}
        for index, (net, agent) in enumerate(trained.items()):
            yield [world if index == 0 else "", agent.name, *cells(agent, PAPER[net][column])]
        at_random, blind = walkers_in(world)
        yield ["", at_random.name, "", "", *scores(at_random), " / ".join(map(str, PAPERS_WALKER[column]))]
        yield ["", blind.name, "", "", *scores(blind), ""]


def gain_table() -> str:
    """The gains of the pairs that have three seeds in Minecraft."""
    studies = [
        ("The authors'", "predinet", "authors"),
        ("Ours", "predinet", "predinet"),
        ("Ours", "mlp", "pairs/minecraft-mlp"),
        ("The default", "match", "match"),
    ]
    rows = []
    for recipe, module, study in studies:
        pair = Pair.of(kept(study), "Minecraft", module)
        rows.append([recipe, f"`{module}`", *(str(pair.gain(size)) for size in SIZES)])
    return table(["Recipe", "Module", *(f"Size {size}" for size in SIZES)], rows)


def control_table(agents: Iterable[Player], blind: list[Player], controls: Collection[str]) -> str:
    """Mean returns on test objects by size, for each instruction that is shown. The `blind` read none."""

    def returns(player: Player, shown: str) -> str:
        return means((player.returns("test", size, control=shown) for size in SIZES), 1)

    rows = [[agent.name, *(returns(agent, shown) for shown in controls)] for agent in agents]
    rows += [[walker.name, returns(walker, "true"), *["the same"] * (len(controls) - 1)] for walker in blind]
    return table(["Player", *map(str.capitalize, controls)], rows)


def reading_table(players: list[Player]) -> str:
    """Whether each player reads its instruction, and its clean success, at the smallest size."""
    rows = [
        [player.name, true_and_swapped(player, "train"), means(player.clean(split, SIZES[0]) for split in SPLITS[:2])]
        for player in players
    ]
    return table(["Player", "True / swapped, `train`", "Clean, `train` / `validation`"], rows)


def regime_table() -> str:
    players = []
    for world, titles in REGIMES.items():
        agents = variants("regimes", titles)
        _, blind = walkers(agents[0].runs)
        players += [player._replace(name=f"{world}, {player.name}") for player in (*agents, blind)]
    return reading_table(players)


def split_table(agents: Pair, blind: list[Player]) -> str:
    """Each agent's scores on each split. In Minecraft, those of the `blind` are the same for every split."""

    def by_size(player: Player, split: str) -> list[str]:
        return [
            means(player.clean(split, size) for size in SIZES),
            means(player.avoiding(split, size) for size in SIZES),
            means((player.returns(split, size) for size in SIZES), 1),
        ]

    rows = [[f"`{split}`", agent.name, *by_size(agent, split)] for split in SPLITS for agent in agents]
    rows += [["any", walker.name, *by_size(walker, "test")] for walker in blind]
    return table(["Objects", "Player", "Clean", "Avoid", "Return"], rows)


def ablation_table() -> str:
    titles = {f"minecraft-predinet-lg-{name}": name.replace("-", " ") for name in ABLATIONS}
    ablated = zip(variants("ablations", titles), ABLATIONS.values(), strict=True)
    return table(["Variant", *COLUMNS], ([agent.name, *cells(agent, published)] for agent, published in ablated))


def parts_table(blind: list[Player]) -> str:
    """Our recipe with parts of it taken out, on training objects at the smallest size."""

    def row(player: Player) -> list[str]:
        return [player.name, *(means([score("train", SIZES[0])]) for score in (player.clean, player.avoiding))]

    rows = [[*row(agent), spread(agent)] for agent in variants("recipe", PARTS)]
    rows += [[*row(walker), ""] for walker in blind]
    return table(["Recipe", "Clean", "Avoid", "Objects' spread"], rows)


def tables() -> list[str]:
    ours = kept("predinet", "match", "pairs/*")
    authors = Pair.of(kept("authors"), "Minecraft", "predinet")
    with_spread = variants("differences", DIFFERENCES)
    controlled = [*Pair.of(ours, "Minecraft", "predinet"), *Pair.of(ours, "Minecraft", "match")]
    on_our_maps = walkers_in("Minecraft")
    on_the_authors_maps = walkers(authors.plain.runs)
    return [
        gain_table(),
        control_table(controlled, on_our_maps, PAPERS_CONTROLS),
        split_table(authors, on_the_authors_maps),
        control_table(authors, on_the_authors_maps, CONTROLS),
        reading_table(variants("authors", PRETRAINED) + with_spread + walkers(with_spread[0].runs)),
        regime_table(),
        split_table(Pair.of(kept("protocol"), "Minecraft", "predinet"), on_our_maps),
        table(["World", "Network", *COLUMNS], network_rows(ours)),
        ablation_table(),
        parts_table(on_our_maps),
    ]


def authors_spread() -> str:
    """The objects' spread in the encoder that all runs of the authors' recipe share."""
    return spread(network(kept("authors"), "Minecraft", "predinet-lg"))


if __name__ == "__main__":
    print(*tables(), sep="\n\n")
    print(f"\nBy the authors' recipe, the objects' spread is {authors_spread()}.")
