"""Plays levels with a player, and says how each went. Failures are replayed here, and saved with their pictures."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sattl.episodes.seeds import Streams
from sattl.errors import SattlWarning
from sattl_agents.evaluation.playing import play_episodes
from sattl_agents.evaluation.statistics import Episodes
from sattl_agents.sources.source import Trial
from sattl_envs import rendering
from sattl_envs.batch import Batch
from sattl_envs.failures import FailedEpisode, NotRepeated
from sattl_envs.levels.level import Level
from sattl_envs.page import write_page
from sattl_envs.planning.planner import is_solvable
from sattl_envs.players import ActionRng, Player, Turn
from sattl_envs.recorder import Recorder
from sattl_envs.worlds.gymnasium import GymnasiumWorld
from sattl_envs.worlds.world import World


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
    def complexity(self) -> tuple[int, ...]:
        """What failures are ordered by: the size of the map, then the number of objects, then the steps."""
        return self.level.size, len(self.level.objects), self.steps


class Replayer(NamedTuple):
    """Plays levels of one world with one player, under the tasks of `trial`."""

    player: Player
    world: World
    trial: Trial

    @property
    def width(self) -> int:
        """How many episodes are played at once."""
        return self.world.width if self.player.is_batched else 1

    def play(
        self,
        batch: Batch,
        seeds: Streams | list[int],
        limits: NDArray | None = None,
        watch: Callable[[Turn], object] | None = None,
    ) -> Episodes:
        """Play the episodes that have just begun, each until its first violation. The rest is for `play_episodes`."""
        return play_episodes(self.player, batch, seeds, watch, stop_at_violation=True, limits=limits)

    def solvable(self, levels: Sequence[Level]) -> list[bool]:
        """Whether each level can be finished without a violation. It is True wherever the world cannot tell."""
        if not self.world.has_planner:
            return [True] * len(levels)
        answers = []
        for start in range(0, len(levels), self.world.width):
            with closing(self._open(levels[start : start + self.world.width])) as batch:
                answers += solvable_in(batch).tolist()
        return answers

    def failures(self, levels: Sequence[Level], limits: Sequence[int] | None = None) -> list[Failure | None]:
        """How the player fails on each level, or None where it finishes cleanly."""
        found: list[Failure | None] = []
        for start in range(0, len(levels), self.width):
            part = slice(start, start + self.width)
            with closing(self._open(levels[part])) as batch:
                seeds = [level.seed or 0 for level in levels[part]]
                played = self.play(batch, seeds, np.array(limits[part]) if limits else None)
            results = zip(levels[part], played.kinds.tolist(), played.lengths.tolist(), strict=True)
            found += [Failure(*result) if result[1] else None for result in results]
        return found

    def save(self, failures: Sequence[Failure], folder: Path) -> list[Path]:
        """Write each failure's level, and beside it a picture and a page of it. Returns the levels' files."""
        paths = _paths_for(failures, folder, ".level")
        for failure, path in zip(failures, paths, strict=True):
            failure.level.save(path)
            with closing(self._open([failure.level])) as batch:
                recorder = Recorder(batch)
                for turn in recorder.play(self.player, ActionRng([failure.level.seed or 0])):
                    batch.stop(turn.step.violation)
            rendering.draw(recorder.moments, path.with_suffix(".png"), self.world.fps)
            write_page(recorder, self.world, path.with_suffix(".html"))
        return paths

    def _open(self, levels: Sequence[Level]) -> Batch:
        return self.world.open_levels(levels, self.trial.formula)


def replay_episodes(world: GymnasiumWorld, failures: Sequence[FailedEpisode], folder: Path | None) -> list[Path]:
    """Replay a user's environment's failures and, given a folder, save each with a GIF and a page. Returns the files.

    One that the environment does not repeat happened all the same. So it is saved alone, with a warning.
    """
    paths = _paths_for(failures, folder, ".json") if folder else []
    for index, failure in enumerate(failures):
        if paths:
            failure.save(paths[index])
        try:
            recorder = failure.replay(world, film=bool(paths))
        except NotRepeated as error:
            warnings.warn(f"failure {index + 1} cannot be replayed, since {error}", SattlWarning, stacklevel=4)
            continue
        if paths:
            rendering.draw(recorder.moments, paths[index].with_suffix(".gif"), world.fps)
            write_page(recorder, world, paths[index].with_suffix(".html"))
    return paths


def _paths_for(failures: Sequence[Failure | FailedEpisode], folder: Path, suffix: str) -> list[Path]:
    """A file for each failure, named by its place and its kind."""
    return [folder / f"{number}-{one.kind.replace(' ', '-')}{suffix}" for number, one in enumerate(failures, 1)]


def solvable_in(batch: Batch) -> NDArray[np.bool_]:
    """Whether each of a batch's episodes can still be finished without a violation."""
    return np.array([is_solvable(batch.snapshot(env).product()) for env in range(batch.count)])
