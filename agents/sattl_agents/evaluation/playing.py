"""Plays a batch of seeded episodes to their ends, and counts how each went."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sattl.display.progress import NotebookBar
from sattl.episodes.seeds import Streams
from sattl_agents.evaluation.statistics import Episodes
from sattl_agents.sources.source import Trial
from sattl_envs.batch import Batch
from sattl_envs.levels.level import Level
from sattl_envs.players import ActionRng, Player, Turn, play_out
from sattl_envs.worlds.world import World

_EVALUATION = 3  # a tag that keeps these episodes apart from training's
_SEEDS_AT_ONCE = 1 << 20
_PROGRESS_SECONDS = 5.0

log = logging.getLogger("sattl")


class Wave(NamedTuple):
    """A batch in which episodes have just begun."""

    batch: Batch
    seeds: Streams  # per episode: it gives the actions and, unless that is a level, where the episode begins
    size: int  # how many of the episodes count. Any others only fill the batch.
    levels: Sequence[Level] = ()  # where they begin, if that was given


def drawn_waves(trial: Trial, episodes: int, seed: int, width: int) -> Iterator[Wave]:
    """A trial's episodes, up to `width` at a time."""
    seeds = _episode_seeds(seed, trial.heading.get("size", 0), episodes)
    with closing(trial.open(min(width, episodes))) as batch:
        while len(own := np.fromiter(islice(seeds, batch.count), np.uint64)):
            padded = np.resize(own, batch.count)
            batch.reset(padded)
            yield Wave(batch, padded, len(own))


def level_waves(world: World, levels: Sequence[Level], episodes: int, seed: int, width: int) -> Iterator[Wave]:
    """Episodes that begin on each of the levels in turn, under its formula, up to `width` at a time."""
    seeds = _episode_seeds(seed, 0, episodes)
    turns = cycle(levels)
    while len(own := np.fromiter(islice(seeds, width), np.uint64)):
        chosen = list(islice(turns, len(own)))
        with closing(world.open_levels(chosen)) as batch:
            yield Wave(batch, own, len(own), chosen)


def _episode_seeds(seed: int, size: int, episodes: int) -> Iterator[np.uint64]:
    """A seed for each episode on maps of a size, which is therefore the same however many are played at once."""
    for start in range(0, episodes, _SEEDS_AT_ONCE):
        sequence = np.random.SeedSequence(seed, spawn_key=(_EVALUATION, size, start))
        yield from sequence.generate_state(min(episodes - start, _SEEDS_AT_ONCE), np.uint64)


def play_episodes(
    player: Player,
    batch: Batch,
    seeds: Streams | list[int],
    watch: Callable[[Turn], object] | None = None,
    stop_at_violation: bool = False,
    limits: NDArray | None = None,
) -> Episodes:
    """Play the episodes that have just begun.

    Args:
        seeds: per episode, that of its actions.
        watch: is shown each step.
        stop_at_violation: end an episode at its first.
        limits: per episode, the most steps to play.
    """
    count = batch.count
    played = Episodes(
        finished=np.zeros(count, bool),
        violations=np.zeros(count, np.int64),
        accepting=np.zeros(count, np.int64),
        lengths=np.zeros(count, np.int64),
        returns=np.zeros(count),
        families=batch.families(),
    )
    for turn in play_out(player, batch, ActionRng(seeds)):
        step = turn.step
        played.accepting[:] += step.accepting
        played.finished[:] = step.finished | ((played.accepting > 0) & ~step.failed)
        played.violations[:] = step.violations
        played.lengths[turn.playing] += 1
        played.returns[:] += step.rewards
        if watch:
            watch(turn)
        if stop_at_violation:
            batch.stop(step.violation)
        if limits is not None:
            batch.stop(played.lengths >= limits)
    return played


class ProgressLog:
    """Tells now and then how many of the `episodes` have been played: in the log and, in a notebook, as a bar."""

    def __init__(self, title: str, episodes: int) -> None:
        self._title = title
        self._episodes = episodes
        self._told_at = time.monotonic()
        self._bar = NotebookBar()

    def __call__(self, who: str, done: int) -> None:
        text = f"{self._title}{who} has played {done:,} of {self._episodes:,} episodes"
        is_due = time.monotonic() - self._told_at >= _PROGRESS_SECONDS
        if is_due or self._bar.is_shown:
            self._bar.show(done / self._episodes, text)
        if is_due:
            log.info("%s", text)
            self._told_at = time.monotonic()
