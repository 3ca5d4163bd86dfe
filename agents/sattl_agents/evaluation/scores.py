"""Plays a source's fixed episodes with a player, and with the yardsticks."""

from contextlib import closing
from typing import Any

import numpy as np
import torch

from sattl.errors import SattlError, require_whole
from sattl_agents.evaluation.players import RandomWalker
from sattl_agents.evaluation.statistics import Episodes, Result, summarise
from sattl_agents.sources.source import Batch, Player, Request, Source, Trial

YARDSTICKS = {"random": "random", "planner": "optimal"}  # as players, and as results' prefixes

_EVALUATION = 3  # a tag that keeps these episodes apart from training's


def score(player: Any, source: Source, request: Request, episodes: int, seed: int) -> list[Result]:
    """A result per trial. `player` is a `Player`, or a key of `YARDSTICKS`."""
    require_whole("episodes", episodes, 1)
    require_whole("seed", seed, 0, 2**63 - 1)
    results = []
    for trial in source.trials(request):
        yardsticks: dict[str, Player] = {"random": RandomWalker(source.spaces.action), **trial.yardsticks}
        if isinstance(player, str) and YARDSTICKS[player] not in yardsticks:
            raise SattlError(f"there is no {player} for {source.settings.place}: it needs to know a world's rules")
        with torch.random.fork_rng(devices=[]):
            own = None if isinstance(player, str) else play_trial(player, source, trial, episodes, seed)
        others = {name: play_trial(other, source, trial, episodes, seed) for name, other in yardsticks.items()}
        results.append(trial.heading | summarise(own or others[YARDSTICKS[player]], others, source.families))
    return results


def play_trial(player: Player, source: Source, trial: Trial, episodes: int, seed: int) -> Episodes:
    """Each episode has a seed of its own, so it is the same however many are played at once."""
    seeds = np.random.SeedSequence(seed, spawn_key=(_EVALUATION, *trial.key)).generate_state(episodes, np.uint64)
    width = min(trial.width, episodes) if getattr(player, "batched", True) else 1
    waves = []
    with closing(trial.open(width)) as batch:
        for number, start in enumerate(range(0, episodes, width)):
            batch.reset(np.resize(seeds[start : start + width], width))
            player.begin(batch, (seed + (number << 32)) % 2**63)
            waves.append(_play_out(player, batch, source.spaces.action))
    return Episodes._make(np.concatenate(column)[:episodes] for column in zip(*waves, strict=True))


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
