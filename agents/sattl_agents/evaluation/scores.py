"""Plays a source's fixed episodes with a player, and with the baselines."""

from contextlib import closing
from functools import partial
from itertools import islice

import numpy as np
import torch

from sattl.errors import SattlError, require_whole
from sattl_agents.evaluation.archive import Archive
from sattl_agents.evaluation.playing import ProgressLog, episode_seeds, play_episodes
from sattl_agents.evaluation.statistics import Episodes, Result, Totals, summarise
from sattl_agents.sources.source import Request, Source, Trial
from sattl_envs.players import Planner, Player, RandomWalker
from sattl_envs.worlds.world import World


def score(
    player: Player, source: Source, request: Request, episodes: int, seed: int, archive: Archive | None = None
) -> list[Result]:
    """A result for each of the source's trials. `archive` is shown the player's episodes."""
    require_whole("episodes", episodes, 1)
    require_whole("seed", seed, 0, 2**63 - 1)
    world = source.world
    if isinstance(player, Planner):
        require_planner(world)
    if archive and archive.failures:
        world.terrain()  # refuses a world that has no levels
    results = []
    for trial in source.trials(request):
        title = "".join(f"{key} {value}, " for key, value in trial.heading.items())
        play = partial(_play_trial, trial, world.width, episodes, seed, ProgressLog(title, episodes))
        with torch.random.fork_rng(devices=[]):
            totals = play("the player", player, archive)
        others = {prefix: play(f"the {prefix} baseline", one) for prefix, one in _baselines(world).items()}
        results.append(trial.heading | summarise(totals, others, source.families))
    return results


def require_planner(world: World) -> None:
    """Refuse a world in which no plan can be found."""
    if not world.has_planner:
        raise SattlError(f"there is no planner for {world.name}: it needs to know a world's rules")


def _baselines(world: World) -> dict[str, Player]:
    """By the prefix of their keys in a result."""
    planners = {"optimal": Planner(), "shortest": Planner(shortest=True)} if world.has_planner else {}
    return {"random": RandomWalker(), **planners}


def _play_trial(
    trial: Trial,
    most_at_once: int,
    episodes: int,
    seed: int,
    progress: ProgressLog,
    who: str,
    player: Player,
    archive: Archive | None = None,
) -> Totals:
    """One player's totals over a trial's episodes, which are played in batches of up to `most_at_once`."""
    width = min(most_at_once, episodes) if player.is_batched else 1
    seeds = episode_seeds(trial, episodes, seed)
    totals = Totals()
    with closing(trial.open(width)) as batch:
        for start in range(0, episodes, width):
            wave = np.fromiter(islice(seeds, width), np.uint64)
            padded = np.resize(wave, width)
            batch.reset(padded)
            if archive:
                archive.begin(batch)
            whole = play_episodes(player, batch, padded, archive.watch if archive else None)
            played = Episodes._make(column[: len(wave)] for column in whole)
            totals.add(played)
            if archive:
                archive.keep(batch, padded, played, trial.heading, start)
            progress(who, start + len(wave))
    return totals
