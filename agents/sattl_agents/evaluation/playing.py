"""Plays a batch of seeded episodes to their ends, and counts how each went."""

import logging
import time
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from sattl.episodes.seeds import Streams
from sattl_agents.evaluation.statistics import Episodes
from sattl_agents.sources.source import Trial
from sattl_envs.batch import Batch, Transition
from sattl_envs.players import ActionRng, Player, play_out

_EVALUATION = 3  # a tag that keeps these episodes apart from training's
_SEEDS_AT_ONCE = 1 << 20
_PROGRESS_SECONDS = 5.0

log = logging.getLogger("sattl")


def episode_seeds(trial: Trial, episodes: int, seed: int) -> Iterator[np.uint64]:
    """A seed for each episode, which is therefore the same however many are played at once."""
    for start in range(0, episodes, _SEEDS_AT_ONCE):
        sequence = np.random.SeedSequence(seed, spawn_key=(_EVALUATION, trial.heading.get("size", 0), start))
        yield from sequence.generate_state(min(episodes - start, _SEEDS_AT_ONCE), np.uint64)


def play_episodes(
    player: Player,
    batch: Batch,
    seeds: Streams | list[int],
    watch: Callable[[Transition], object] | None = None,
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
        lengths=np.zeros(count, np.int64),
        returns=np.zeros(count),
        families=batch.families(),
    )
    for _, step, playing in play_out(player, batch, ActionRng(seeds)):
        played.finished[:] = step.finished
        played.violations[:] = step.violations
        played.lengths[playing] += 1
        played.returns[:] += step.rewards
        if watch:
            watch(step)
        if stop_at_violation:
            batch.stop(step.violation)
        if limits is not None:
            batch.stop(played.lengths >= limits)
    return played


class ProgressLog:
    """Logs how many of the `episodes` have been played, now and then."""

    def __init__(self, title: str, episodes: int) -> None:
        self._title = title
        self._episodes = episodes
        self._told_at = time.monotonic()

    def __call__(self, who: str, done: int) -> None:
        if time.monotonic() - self._told_at >= _PROGRESS_SECONDS:
            log.info("%s%s has played %s of %s episodes", self._title, who, f"{done:,}", f"{self._episodes:,}")
            self._told_at = time.monotonic()
