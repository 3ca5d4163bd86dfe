"""Plays a source's fixed episodes with a player, and with the yardsticks."""

from contextlib import closing
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import torch

from sattl.errors import SattlError, require_whole
from sattl_agents.evaluation.keeping import Keeper
from sattl_agents.evaluation.playing import Ticker, episode_seeds, play_out
from sattl_agents.evaluation.statistics import Episodes, Result, Totals, summarise
from sattl_agents.sources.source import Player, Request, Source, Trial
from sattl_envs.dice import Dice
from sattl_envs.players import RandomWalker

YARDSTICKS = {"random": "random", "planner": "optimal"}  # as players, and as results' prefixes


def score(
    player: Any, source: Source, request: Request, episodes: int, seed: int, keeper: Keeper | None = None
) -> list[Result]:
    """A result per trial. `player` is a `Player`, or a key of `YARDSTICKS`. `keeper` is shown its episodes."""
    require_whole("episodes", episodes, 1)
    require_whole("seed", seed, 0, 2**63 - 1)
    if keeper and keeper.failures and source.settings.env:
        raise SattlError("only our worlds have levels. On your own environment, save the traces.")
    results = []
    for trial in source.trials(request):
        players: dict[str, Player] = {"random": RandomWalker(source.spaces.action), **trial.yardsticks}
        own = YARDSTICKS[player] if isinstance(player, str) else "own"
        if isinstance(player, str) and own not in players:
            raise SattlError(f"there is no {player} for {source.settings.place}: it needs to know a world's rules")
        title = "".join(f"{key} {value}, " for key, value in trial.heading.items())
        play = partial(_play_trial, source, trial, episodes, seed, Ticker(title, episodes))
        with torch.random.fork_rng(devices=[]):
            totals = play("the player", players.get(own, player), keeper)
        others = {name: totals if name == own else play(f"the {name} yardstick", one) for name, one in players.items()}
        results.append(trial.heading | summarise(totals, others, source.families))
    return results


def _play_trial(
    source: Source,
    trial: Trial,
    episodes: int,
    seed: int,
    progress: Ticker,
    who: str,
    player: Player,
    keeper: Keeper | None = None,
) -> Totals:
    width, totals = min(trial.width, episodes) if getattr(player, "batched", True) else 1, Totals()
    seeds = episode_seeds(trial, episodes, seed)
    with closing(trial.open(width)) as batch:
        for number, start in enumerate(range(0, episodes, width)):
            wave = np.fromiter(islice(seeds, width), np.uint64)
            batch.reset(padded := np.resize(wave, width))
            player.begin(batch, Dice((seed + (number << 32)) % 2**63, padded))
            whole = play_out(player, batch, source.spaces.action, keeper.watch if keeper else None)
            totals.add(played := Episodes._make(column[: len(wave)] for column in whole))
            if keeper:
                keeper.keep(batch, padded, played, trial.heading, start)
            progress(who, start + len(wave))
    return totals
