"""Plays levels with a player, and says how each went."""

from collections.abc import Callable, Sequence
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sattl_agents.evaluation.playing import play_out
from sattl_agents.evaluation.statistics import Episodes
from sattl_agents.sources.source import Batch, Player, Trial
from sattl_envs.dice import Dice
from sattl_envs.levels.level import Level

VIOLATION, NO_FINISH = KINDS = ("violation", "no finish")


class Failure(NamedTuple):
    """A level on which a player fails.

    Attributes:
        level: with all that replays the failure.
        kind: "violation", or "no finish" if the episode ended unfinished without one.
        steps: up to the first violation, or to the end.
    """

    level: Level
    kind: str
    steps: int

    @property
    def bulk(self) -> tuple[int, int, int]:
        """The less, the simpler."""
        return self.level.size, len(self.level.objects), self.steps


def kinds_of(played: Episodes) -> NDArray[np.str_]:
    """An empty string for a clean success."""
    return np.select([played.violations > 0, ~played.finished], KINDS, "")


class Bench(NamedTuple):
    """A player, and where it plays."""

    player: Player
    trial: Trial
    action_space: Any

    @property
    def width(self) -> int:
        return self.trial.width if getattr(self.player, "batched", True) else 1

    def play(self, batch: Batch, seeds: Any, limits: NDArray | None = None, watch: Callable | None = None) -> Episodes:
        """The episodes that have just begun, each until its first violation or its limit of steps."""
        self.player.begin(batch, Dice.of(seeds))
        return play_out(self.player, batch, self.action_space, watch, stop_at_violation=True, limits=limits)

    def solvable(self, levels: Sequence[Level]) -> list[bool]:
        """True wherever the world cannot tell."""
        answers: list[bool] = []
        for start in range(0, len(levels), self.trial.width):
            with closing(self.load(levels[start : start + self.trial.width])) as batch:
                known = batch.solvable()
                answers += [True] * batch.count if known is None else known.tolist()
        return answers

    def failures(self, levels: Sequence[Level], limits: Sequence[int] | None = None) -> list[Failure | None]:
        """None for a level that is finished cleanly."""
        found: list[Failure | None] = []
        for start in range(0, len(levels), self.width):
            wave, part = levels[start : start + self.width], slice(start, start + self.width)
            with closing(self.load(wave)) as batch:
                played = self.play(
                    batch, [level.seed or 0 for level in wave], np.array(limits[part]) if limits else None
                )
            results = zip(wave, kinds_of(played).tolist(), played.lengths.tolist(), strict=True)
            found += [Failure(*result) if result[1] else None for result in results]
        return found

    def load(self, levels: Sequence[Level]) -> Batch:
        batch = self.trial.open(len(levels))
        batch.load(levels)
        return batch
