"""Plays a source's fixed episodes with a player, and with the yardsticks."""

import logging
import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import torch

from sattl.errors import SattlError, require_whole
from sattl_agents.evaluation.players import RandomWalker
from sattl_agents.evaluation.statistics import Episodes, Result, Totals, summarise
from sattl_agents.sources.source import Batch, Player, Request, Source, Trial

YARDSTICKS = {"random": "random", "planner": "optimal"}  # as players, and as results' prefixes

_EVALUATION = 3  # a tag that keeps these episodes apart from training's
_SEEDS_AT_ONCE, _PROGRESS_SECONDS = 1 << 20, 5.0

log = logging.getLogger("sattl")


def score(player: Any, source: Source, request: Request, episodes: int, seed: int) -> list[Result]:
    """A result per trial. `player` is a `Player`, or a key of `YARDSTICKS`."""
    require_whole("episodes", episodes, 1)
    require_whole("seed", seed, 0, 2**63 - 1)
    results = []
    for trial in source.trials(request):
        yardsticks: dict[str, Player] = {"random": RandomWalker(source.spaces.action), **trial.yardsticks}
        if isinstance(player, str) and YARDSTICKS[player] not in yardsticks:
            raise SattlError(f"there is no {player} for {source.settings.place}: it needs to know a world's rules")
        play = partial(_play_trial, source, trial, episodes, seed, _Progress(trial, episodes))
        with torch.random.fork_rng(devices=[]):
            own = None if isinstance(player, str) else play("the player", player)
        others = {name: play(f"the {name} yardstick", other) for name, other in yardsticks.items()}
        results.append(trial.heading | summarise(own or others[YARDSTICKS[player]], others, source.families))
    return results


class _Progress:
    """Logs a line now and then."""

    def __init__(self, trial: Trial, episodes: int) -> None:
        self._title = "".join(f"{key} {value}, " for key, value in trial.heading.items())
        self._episodes, self._told_at = episodes, time.monotonic()

    def __call__(self, who: str, done: int) -> None:
        if time.monotonic() - self._told_at >= _PROGRESS_SECONDS:
            log.info("%s%s has played %s of %s episodes", self._title, who, f"{done:,}", f"{self._episodes:,}")
            self._told_at = time.monotonic()


def _play_trial(
    source: Source, trial: Trial, episodes: int, seed: int, progress: _Progress, who: str, player: Player
) -> Totals:
    """Each episode has a seed of its own, so it is the same however many are played at once."""
    width, totals = min(trial.width, episodes) if getattr(player, "batched", True) else 1, Totals()
    seeds = _seeds(trial, episodes, seed)
    with closing(trial.open(width)) as batch:
        for number, start in enumerate(range(0, episodes, width)):
            wave = np.fromiter(islice(seeds, width), np.uint64)
            batch.reset(np.resize(wave, width))
            player.begin(batch, (seed + (number << 32)) % 2**63)
            played = _play_out(player, batch, source.spaces.action)
            totals.add(Episodes._make(column[: len(wave)] for column in played))
            progress(who, start + len(wave))
    return totals


def _seeds(trial: Trial, episodes: int, seed: int) -> Iterator[np.uint64]:
    for start in range(0, episodes, _SEEDS_AT_ONCE):
        sequence = np.random.SeedSequence(seed, spawn_key=(_EVALUATION, *trial.key, *[start] * bool(start)))
        yield from sequence.generate_state(min(episodes - start, _SEEDS_AT_ONCE), np.uint64)


def _play_out(player: Player, batch: Batch, space: Any) -> Episodes:
    count, families = batch.count, batch.families()
    violations, lengths = np.zeros((2, count), np.int64)
    kinds = np.full(count, "") if families is None else families
    played = Episodes(np.zeros(count, bool), violations, lengths, np.zeros(count), kinds)
    observations, progressed, playing = batch.observe(), np.zeros(count, bool), np.arange(count)
    actions = np.full((count, *space.shape), getattr(space, "start", 0), space.dtype)
    while len(playing):
        actions[playing] = player.play(observations, playing, progressed)
        step = batch.step(actions)
        observations, progressed = step.observations, step.progressed
        played.finished[playing], played.violations[playing] = step.finished[playing], step.violations[playing]
        played.lengths[playing] += 1
        played.returns[playing] += step.rewards[playing]
        playing = playing[~step.ended[playing]]
    return played
