"""Plays a batch of episodes to their ends."""

import logging
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sattl_agents.evaluation.statistics import Episodes
from sattl_agents.sources.source import Batch, Player, Transition, Trial

_EVALUATION = 3  # a tag that keeps these episodes apart from training's
_SEEDS_AT_ONCE, _PROGRESS_SECONDS = 1 << 20, 5.0

log = logging.getLogger("sattl")

Watcher = Callable[[NDArray, Transition, NDArray[np.intp]], object]  # the actions, their result, and who took them


def episode_seeds(trial: Trial, episodes: int, seed: int) -> Iterator[np.uint64]:
    """Each episode has a seed of its own, so it is the same however many are played at once."""
    for start in range(0, episodes, _SEEDS_AT_ONCE):
        sequence = np.random.SeedSequence(seed, spawn_key=(_EVALUATION, *trial.key, *[start] * bool(start)))
        yield from sequence.generate_state(min(episodes - start, _SEEDS_AT_ONCE), np.uint64)


def play_out(
    player: Player,
    batch: Batch,
    space: Any,
    watch: Watcher | None = None,
    stop_at_violation: bool = False,
    limits: NDArray | None = None,
) -> Episodes:
    """The player has been told to `begin`. `limits` has the most steps of each episode."""
    count, families = batch.count, batch.families()
    violations, lengths = np.zeros((2, count), np.int64)
    kinds = np.full(count, "") if families is None else families
    played = Episodes(np.zeros(count, bool), violations, lengths, np.zeros(count), kinds)
    observations, progressed, playing = batch.observe(), np.zeros(count, bool), np.arange(count)
    actions = np.full((count, *space.shape), getattr(space, "start", 0), space.dtype)
    while len(playing):
        actions[playing] = player.play(observations, playing, progressed)
        step = batch.step(actions)
        if watch:
            watch(actions, step, playing)
        observations, progressed = step.observations, step.progressed
        played.finished[playing], played.violations[playing] = step.finished[playing], step.violations[playing]
        played.lengths[playing] += 1
        played.returns[playing] += step.rewards[playing]
        over = step.ended | (stop_at_violation & (violations > 0)) | (limits is not None and lengths >= limits)
        playing = playing[~over[playing]]
    return played


class Ticker:
    """Logs a line now and then."""

    def __init__(self, title: str, episodes: int) -> None:
        self._title, self._episodes, self._told_at = title, episodes, time.monotonic()

    def __call__(self, who: str, done: int) -> None:
        if time.monotonic() - self._told_at >= _PROGRESS_SECONDS:
            log.info("%s%s has played %s of %s episodes", self._title, who, f"{done:,}", f"{self._episodes:,}")
            self._told_at = time.monotonic()
