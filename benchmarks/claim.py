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
    SIZES,
    WALKERS,
    WORLDS,
    Run,
    by_seed,
    control_cells,
    gain,
    gain_cells,
    kept,
    on_avoid_tasks,
    percentages,
    runs_of,
    table,
)
from sattl_agents.plots import learning_curves
from sattl_agents.reports.statistics import half_interval
from sattl_envs.worlds.grid.tasks.families import CONTROLS, PAPERS_CONTROLS

PLOT = Path(__file__).parents[1] / "docs/images/claim.png"
WORLD = "MiniGrid"
SEEDS = 5
LEAST_GAP = 0.05  # of clean success, between training and test objects


class Pair(NamedTuple):
    """The runs that are compared."""

    plain: list[Run]
    latent: list[Run]

    @classmethod
    def of(cls, runs: list[Run]) -> Self:
        return cls(*(runs_of(runs, WORLD, net) for net in ("predinet", "predinet-lg")))

    def named(self) -> dict[str, list[Run]]:
        return {"predinet": self.plain, "predinet-lg": self.latent}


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


def return_rows(pair: Pair) -> Iterator[list[str]]:
    for split in ("train", "test"):
        for net, runs in pair.named().items():
            returns = [by_seed(runs, "mean_return", split, size) for size in SIZES]
            yield [f"`{split}`", f"`{net}`", *map(with_interval, returns)]
    yield ["`test`", "the gain", *gain_cells(*pair)]
    for walker in WALKERS:
        returns = [by_seed(pair.plain, f"{walker}_return", "test", size) for size in SIZES]
        yield ["any", f"{walker} walker", *(f"{one.mean():.1f}" for one in returns)]


def players(pair: Pair) -> Iterator[tuple[str, list[Run], str, str]]:
    """Each network and walker, with the runs that hold its scores and its keys for clean success and return."""
    for net, runs in pair.named().items():
        yield f"`{net}`", runs, "clean_success", "mean_return"
    for walker in WALKERS:
        yield f"{walker} walker", pair.plain, f"{walker}_clean_success", f"{walker}_return"


def clean_rows(pair: Pair) -> Iterator[list[str]]:
    for name, runs, clean, _ in players(pair):
        by_split = [[by_seed(runs, clean, split, size) for size in SIZES] for split in ("train", "test")]
        avoiding = [on_avoid_tasks(runs, clean, "test", size) for size in SIZES]
        in_sequence = [by_seed(runs, clean, "test", 14, tasks="depth=3")]
        yield [name, *(percentages(*cell) for cell in (*by_split, avoiding, in_sequence))]


def control_rows(pair: Pair) -> Iterator[list[str]]:
    for name, runs, _, returned in players(pair):
        yield [name, *control_cells(runs, returned)]


def tables(pair: Pair) -> list[str]:
    return [
        table(["Objects", "Player", *(f"Size {size}" for size in SIZES)], return_rows(pair)),
        table(["Player", "`train`", "`test`", "Avoid tasks, `test`", "Three tasks, `test`"], clean_rows(pair)),
        table(["Player", *map(str.capitalize, PAPERS_CONTROLS)], control_rows(pair)),
    ]


def curve(run: Run) -> list[dict[str, float]]:
    """A run's kept curves, as rows of its metrics."""
    return [{"steps": steps, key: value} for key in CURVES for steps, value in run[f"{key}_in_training"]]


if __name__ == "__main__":
    compared = Pair.of(kept("claim"))
    if min(map(len, compared)) < 2:
        raise SystemExit("Each network needs two seeds. Run: python benchmarks/experiments.py --rest claim")
    print(*tables(compared), sep="\n\n")
    print(f"\nPlain PrediNet's gap is {100 * gap(compared.plain):.1f} points. The claim is {verdict(compared)}.")
    curves = {net: list(map(curve, runs)) for net, runs in compared.named().items()}
    learning_curves(curves, {}).savefig(PLOT, dpi=90)
