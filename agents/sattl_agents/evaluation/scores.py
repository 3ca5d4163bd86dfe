"""Plays a source's fixed episodes with a player, and with the baselines."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from sattl.errors import SattlError, require_whole
from sattl_agents.devices import forked_generators
from sattl_agents.evaluation.archive import Archive
from sattl_agents.evaluation.exact import exact_scores
from sattl_agents.evaluation.playing import ProgressLog, Wave, drawn_waves, level_waves, play_episodes
from sattl_agents.evaluation.statistics import Episodes, Result, Totals, summarise
from sattl_agents.sources.source import Request, Source
from sattl_envs.levels.level import Level
from sattl_envs.players import Planner, Player, RandomWalker
from sattl_envs.worlds.grid.walkers import BlindWalker
from sattl_envs.worlds.grid.world import GridWorld
from sattl_envs.worlds.world import World

Waves = Callable[[int], Iterator[Wave]]  # some episodes, given the most to play at once


def score(
    player: Player, source: Source, request: Request, episodes: int, seed: int, archive: Archive | None = None
) -> list[Result]:
    """A result for each of the source's trials. `archive` is shown the player's episodes."""
    _require_playable(player, source.world, episodes, seed)
    return [
        _score(player, source, trial.heading, partial(drawn_waves, trial, episodes, seed), episodes, archive)
        | exact_scores(player, source, trial)
        for trial in source.trials(request)
    ]


def score_levels(
    player: Player, source: Source, levels: Sequence[Level], episodes: int, seed: int, archive: Archive | None = None
) -> Result:
    """The result on some levels. `episodes` is rounded up, so that each level is played as often as the others."""
    _require_playable(player, source.world, episodes, seed)
    episodes += -episodes % len(levels)
    waves = partial(level_waves, source.world, levels, episodes, seed)
    return _score(player, source, {"levels": len(levels)}, waves, episodes, archive)


def require_planner(world: World) -> None:
    """Refuse a world in which no plan can be found."""
    if not world.has_planner:
        raise SattlError(f"there is no planner for {world.name}: it needs to know a world's rules")


def _baselines(world: World) -> dict[str, Player]:
    """By the prefix of their keys in a result."""
    planners = {"optimal": Planner(), "shortest": Planner(shortest=True)} if world.has_planner else {}
    blind = {"blind": BlindWalker()} if isinstance(world, GridWorld) else {}
    return {"random": RandomWalker(), **blind, **planners}


def _require_playable(player: Player, world: World, episodes: int, seed: int) -> None:
    require_whole("episodes", episodes, 1)
    require_whole("seed", seed, 0, 2**63 - 1)
    if isinstance(player, Planner):
        require_planner(world)


def _score(
    player: Player, source: Source, heading: dict[str, Any], waves: Waves, episodes: int, archive: Archive | None
) -> Result:
    """One row of scores: the player's beside the baselines', on the same episodes."""
    progress = ProgressLog("".join(f"{key} {value}, " for key, value in heading.items()), episodes)

    def play(who: str, one: Player, archive: Archive | None = None) -> Totals:
        totals = Totals()
        done = 0
        for wave in waves(source.world.width if one.is_batched else 1):
            if archive:
                archive.begin(wave)
            whole = play_episodes(one, wave.batch, wave.seeds, archive.watch if archive else None)
            played = Episodes._make(column[: wave.size] for column in whole)
            totals.add(played)
            if archive:
                archive.keep(wave, played, heading, done)
            done += wave.size
            progress(who, done)
        return totals

    with forked_generators():
        totals = play("the player", player, archive)
    others = {prefix: play(f"the {prefix} baseline", one) for prefix, one in _baselines(source.world).items()}
    return heading | summarise(totals, others, source.families)
