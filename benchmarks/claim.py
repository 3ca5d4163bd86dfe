"""Judges the paper's claim for latent goals by the rule in docs/paper.md: python -m benchmarks.claim

It reads what `experiments.py claim` kept, prints the tables and the verdict, and draws the learning curves.
"""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from statistics import median

import pandas as pd
from matplotlib.figure import Figure

from benchmarks.experiments import CURVES
from benchmarks.pairs import (
    PAPER,
    SIZES,
    SPLITS,
    WORLDS,
    Pair,
    Player,
    Run,
    control_table,
    kept,
    means,
    table,
    true_and_swapped,
    walkers,
)
from sattl_agents.plots import learning_curves
from sattl_agents.reports.statistics import anova_by_unit, half_interval, scaled_returns
from sattl_envs.worlds.grid.tasks.families import CONTROLS

PLOT = Path(__file__).parents[1] / "docs/images/claim.png"
WORLD = "MiniGrid"
MODULES = ("predinet", "mlp")
SEEDS = 5
LEAST_GAP = 5  # points of clean success, between training and test objects


def kept_pairs() -> dict[str, Pair]:
    """The test's runs, by central module."""
    runs = kept("claim")
    return {module: Pair.of(runs, WORLD, module) for module in MODULES}


def gap(agent: Player) -> float:
    """How much lower clean success is on test objects than on training objects, at the smallest size."""
    return agent.clean("train", SIZES[0]).mean() - agent.clean("test", SIZES[0]).mean()


def reads_its_instruction(agent: Player, size: int) -> bool:
    returns = {shown: agent.returns("test", size, control=shown).mean() for shown in CONTROLS}
    return returns["true"] > returns["occluded"] > returns["deceptive"] and returns["true"] > returns["swapped"]


def published(module: str, size: int) -> tuple[float, float]:
    """The paper's scores for a central module on test objects, without latent goals and with them."""
    plain, latent = (PAPER[net][WORLDS.index(WORLD)][SIZES.index(size)] for net in (module, f"{module}-lg"))
    return plain, latent


def published_gain(size: int) -> float:
    """The share of plain PrediNet's loss that latent goals save, if a score of the paper is inverse to the loss."""
    plain, latent = published("predinet", size)
    return 1 - plain / latent


def rules_out_a_gain(pair: Pair, size: int) -> bool:
    """Whether the gain in return is below half of the paper's, and clean success shows none either."""
    loss = -pair.plain.returns("test", size).mean()
    return pair.gain(size).high < published_gain(size) / 2 * loss and pair.gain(size, Player.clean).low <= 0


def verdict(pair: Pair) -> str:
    """Whether the claim is confirmed, refuted or open."""
    if min(len(agent.runs) for agent in pair) < SEEDS or gap(pair.plain) < LEAST_GAP:
        return "open"
    if all(pair.gain(size).low > 0 and reads_its_instruction(pair.latent, size) for size in SIZES):
        return "confirmed"
    return "refuted" if all(rules_out_a_gain(pair, size) for size in SIZES) else "open"


def with_interval(values: pd.Series) -> str:
    return f"{values.mean():.1f} ± {half_interval(values):.1f}"


def return_rows(agents: list[Player], blind: list[Player]) -> Iterator[list[str]]:
    for split in ("train", "test"):
        for agent in agents:
            yield [f"`{split}`", agent.name, *(with_interval(agent.returns(split, size)) for size in SIZES)]
        for walker in blind:
            yield [f"`{split}`", walker.name, *(means([walker.returns(split, size)], 1) for size in SIZES)]


def gain_rows(pairs: dict[str, Pair]) -> Iterator[list[str]]:
    for module, pair in pairs.items():
        for title, score in (("Return", Player.returns), ("Clean", Player.clean)):
            yield [f"`{module}`", title, *(str(pair.gain(size, score)) for size in SIZES)]
        yield [f"`{module}`", "The paper's score", *("{} to {}".format(*published(module, size)) for size in SIZES)]


def clean_row(player: Player) -> list[str]:
    return [
        player.name,
        *(means(player.clean(split, size) for size in SIZES) for split in SPLITS),
        means(player.avoiding("test", size) for size in SIZES),
        means(player.clean(split, SIZES[0], tasks="depth=3") for split in ("train", "test")),
    ]


def seed_row(agent: Player) -> list[str]:
    """Each run's clean success on follow tasks, from the worst to the best, and the median run's minutes."""
    following = sorted(agent.clean_in_family("follow", "test", SIZES[0]))
    seconds = median(run["seconds"] for run in agent.runs)
    return [agent.name, ", ".join(f"{rate:.0f}" for rate in following), f"{seconds / 60:.0f}"]


def swapped_row(player: Player) -> list[str]:
    return [player.name, *(true_and_swapped(player, split) for split in SPLITS)]


def observations(pairs: dict[str, Pair], split: str) -> pd.DataFrame:
    """A row for each run and size, with what the ANOVA of `sattl report` needs."""
    results = pd.DataFrame(
        result | {"run": run["name"], "module": module, "configuration": agent is pair.latent}
        for module, pair in pairs.items()
        for agent, size in product(pair, SIZES)
        for run, result in zip(agent.runs, agent.results(split, size), strict=True)
    )
    return results.assign(score=scaled_returns(results))


def anova_rows(pairs: dict[str, Pair]) -> Iterator[list[str]]:
    for split in ("train", "test"):
        anova = anova_by_unit(observations(pairs, split))
        assert anova is not None
        for unit, effects in anova.groupby("unit", sort=False):
            yield [f"`{split}`", str(unit), *(f"{effect.F:.1f} ({effect.p:.2g})" for effect in effects.itertuples())]


def tables(pairs: dict[str, Pair]) -> list[str]:
    agents = [agent for pair in pairs.values() for agent in pair]
    blind = walkers(agents[0].runs)
    sizes = [f"Size {size}" for size in SIZES]
    splits = [f"`{split}`" for split in SPLITS]
    return [
        table(["Module", "Gain in", *sizes], gain_rows(pairs)),
        table(["Objects", "Player", *sizes], return_rows(agents, blind)),
        table(["Player", *splits, "Avoid, `test`", "Three tasks, `train` / `test`"], map(clean_row, agents + blind)),
        table(["Network", "Follow, `test`, by seed", "Minutes of training"], map(seed_row, agents)),
        table(["Objects", "An observation is a", "Central module", "Latent goals", "Interaction"], anova_rows(pairs)),
        control_table(agents, blind, CONTROLS),
        table(["Player", *(f"{split}, true / swapped" for split in splits)], map(swapped_row, agents + blind)),
    ]


def curve(run: Run) -> list[dict[str, float]]:
    """A run's kept curves, as rows of its metrics."""
    return [{"steps": steps, key: value} for key in CURVES for steps, value in run[f"{key}_in_training"]]


def figure(pairs: dict[str, Pair]) -> Figure:
    curves = {}
    for module, pair in pairs.items():
        curves[module] = list(map(curve, pair.plain.runs))
        curves[f"{module}-lg"] = list(map(curve, pair.latent.runs))
    return learning_curves(curves, {})


if __name__ == "__main__":
    finished = kept_pairs()
    print(*tables(finished), sep="\n\n")
    compared = finished["predinet"]
    print(f"\nPlain PrediNet's gap is {gap(compared.plain):.1f} points. The claim is {verdict(compared)}.")
    figure(finished).savefig(PLOT, dpi=90)
