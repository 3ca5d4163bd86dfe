"""Judges the paper's claim for latent goals by the rule in docs/paper.md: python -m benchmarks.claim

It reads what `experiments.py claim` kept, prints the tables and the verdict, and draws the learning curves.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, Self

import pandas as pd

from benchmarks.experiments import CURVES
from benchmarks.pairs import (
    PAPER,
    PREDINETS,
    SIZES,
    SPLITS,
    WORLDS,
    Gain,
    Player,
    Run,
    by_seed,
    control_table,
    gain,
    gain_cells,
    kept,
    means,
    networks,
    on_avoid_tasks,
    percentages,
    result,
    runs_of,
    table,
    true_and_swapped,
    walkers,
)
from sattl_agents.plots import learning_curves
from sattl_agents.reports.statistics import half_interval, scaled_returns, two_way_anova
from sattl_envs.worlds.grid.tasks.families import CONTROLS

PLOT = Path(__file__).parents[1] / "docs/images/claim.png"
WORLD = "MiniGrid"
MODULES = ("predinet", "mlp")
NETS = (*PREDINETS, "mlp", "mlp-lg")
SEEDS = 5
LEAST_GAP = 0.05  # of clean success, between training and test objects


class Pair(NamedTuple):
    """The runs of one central module, without latent goals and with them."""

    plain: list[Run]
    latent: list[Run]

    @classmethod
    def of(cls, runs: list[Run], module: str = "predinet") -> Self:
        return cls(runs_of(runs, WORLD, module), runs_of(runs, WORLD, f"{module}-lg"))


def gap(runs: list[Run]) -> float:
    """How much lower clean success is on test objects than on training objects, at the smallest size."""
    seen, unseen = (by_seed(runs, "clean_success", split, SIZES[0]).mean() for split in ("train", "test"))
    return seen - unseen


def reads_its_instruction(runs: list[Run], size: int) -> bool:
    returns = {shown: by_seed(runs, "mean_return", "test", size, control=shown).mean() for shown in CONTROLS}
    return returns["true"] > returns["occluded"] > returns["deceptive"] and returns["true"] > returns["swapped"]


def published_gain(size: int) -> float:
    """The share of plain PrediNet's loss that latent goals save, if a score of the paper is inverse to the loss."""
    plain, latent = (PAPER[net][WORLDS.index(WORLD)][SIZES.index(size)] for net in ("predinet", "predinet-lg"))
    return 1 - plain / latent


def rules_out_a_gain(pair: Pair, size: int) -> bool:
    """Whether the gain in return is below half of the paper's, and clean success shows none either."""
    loss = -by_seed(pair.plain, "mean_return", "test", size).mean()
    return gain(*pair, size).high < published_gain(size) / 2 * loss and gain(*pair, size, "clean_success").low <= 0


def verdict(pair: Pair) -> str:
    """Whether the claim is confirmed, refuted or open."""
    if min(map(len, pair)) < SEEDS or gap(pair.plain) < LEAST_GAP:
        return "open"
    if all(gain(*pair, size).low > 0 and reads_its_instruction(pair.latent, size) for size in SIZES):
        return "confirmed"
    return "refuted" if all(rules_out_a_gain(pair, size) for size in SIZES) else "open"


def with_interval(values: pd.Series) -> str:
    return f"{values.mean():.1f} ± {half_interval(values):.1f}"


def return_rows(runs: list[Run]) -> Iterator[list[str]]:
    for split in ("train", "test"):
        for agent in networks(runs, WORLD, NETS):
            returns = (by_seed(agent.runs, agent.returned, split, size) for size in SIZES)
            yield [f"`{split}`", agent.name, *map(with_interval, returns)]
        for walker in walkers(runs):
            yield [f"`{split}`", walker.name, *(means(by_seed(runs, walker.returned, split, size)) for size in SIZES)]


def gain_rows(runs: list[Run]) -> Iterator[list[str]]:
    for module in MODULES:
        pair = Pair.of(runs, module)
        in_points = (Gain(*(100 * end for end in gain(*pair, size, "clean_success"))) for size in SIZES)
        yield [f"`{module}`", "Return", *gain_cells(*pair)]
        yield [f"`{module}`", "Clean", *map(str, in_points)]


def clean_cells(player: Player) -> list[str]:
    _, runs, clean, _ = player
    by_split = [[by_seed(runs, clean, split, size) for size in SIZES] for split in SPLITS]
    avoiding = [on_avoid_tasks(runs, clean, "test", size) for size in SIZES]
    in_sequence = [by_seed(runs, clean, split, SIZES[0], tasks="depth=3") for split in ("train", "test")]
    return [percentages(*cell) for cell in (*by_split, avoiding, in_sequence)]


def swapped_rows(agents: list[Player]) -> Iterator[list[str]]:
    for agent in agents:
        yield [agent.name, *(true_and_swapped(agent.runs, split) for split in SPLITS)]


def anova_rows(runs: list[Run]) -> Iterator[list[str]]:
    """As in `sattl report`, with one observation for each run: its scaled return, averaged over the sizes."""
    for split in ("train", "test"):
        observations = [
            (module, is_latent, scaled_returns(pd.DataFrame(result(run, split, size) for size in SIZES)).mean())
            for module in MODULES
            for is_latent, of_one_net in enumerate(Pair.of(runs, module))
            for run in of_one_net
        ]
        anova = two_way_anova(pd.DataFrame(observations, columns=["module", "configuration", "score"]))
        assert anova is not None
        yield [f"`{split}`", *(f"{row.F:.2f} ({row.p:.2g})" for row in anova.itertuples())]


def tables(runs: list[Run]) -> list[str]:
    agents, sizes = networks(runs, WORLD, NETS), [f"Size {size}" for size in SIZES]
    clean_header = ["Player", *(f"`{split}`" for split in SPLITS), "Avoid, `test`", "Three tasks, `train` / `test`"]
    return [
        table(["Objects", "Player", *sizes], return_rows(runs)),
        table(["Module", "Gain in", *sizes], gain_rows(runs)),
        table(clean_header, ([player.name, *clean_cells(player)] for player in (*agents, *walkers(runs)))),
        table(["Player", *(f"`{split}`, true / swapped" for split in SPLITS)], swapped_rows(agents)),
        control_table(agents, walkers(runs), CONTROLS),
        table(["Objects", "Central module", "Latent goals", "Their interaction"], anova_rows(runs)),
    ]


def curve(run: Run) -> list[dict[str, float]]:
    """A run's kept curves, as rows of its metrics."""
    return [{"steps": steps, key: value} for key in CURVES for steps, value in run[f"{key}_in_training"]]


if __name__ == "__main__":
    finished = kept("claim")
    if min(len(runs_of(finished, WORLD, net)) for net in NETS) < 2:
        raise SystemExit("Each network needs two seeds. Run: python benchmarks/experiments.py --rest claim")
    print(*tables(finished), sep="\n\n")
    compared = Pair.of(finished)
    print(f"\nPlain PrediNet's gap is {100 * gap(compared.plain):.1f} points. The claim is {verdict(compared)}.")
    curves = {net: list(map(curve, runs_of(finished, WORLD, net))) for net in NETS}
    learning_curves(curves, {}).savefig(PLOT, dpi=90)
