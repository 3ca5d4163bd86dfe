"""`evaluate`, and how anything that a user calls a player is given a world to play in."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from sattl.display.notebook import Listing
from sattl.errors import SattlError, require_known
from sattl.hardware import usable_cores
from sattl_agents.agent import Agent, AgentPlayer, load_agent, source_of
from sattl_agents.evaluation.archive import Archive
from sattl_agents.evaluation.levels import GivenLevels, levels_to_score
from sattl_agents.evaluation.scores import score, score_levels
from sattl_agents.evaluation.statistics import Result
from sattl_agents.evaluation.table import tabulate_results
from sattl_agents.evaluation.user_players import as_player
from sattl_agents.recipe import Recipe
from sattl_agents.runs.folder import RunFolder
from sattl_agents.settings.flat import DEFAULTS
from sattl_agents.sources.catalogue import build_source
from sattl_agents.sources.source import Request, Source
from sattl_agents.sources.user_code import AnyTasks, GivenEnv, GivenLabeller, UserCode, split_settings
from sattl_envs.levels.level import Level
from sattl_envs.players import BASELINES, Player
from sattl_envs.worlds import WORLDS


def evaluate(
    agent: object,
    *,
    splits: Sequence[str] | None = None,
    sizes: Sequence[int] | None = None,
    walls: str | None = None,
    episodes: int = 500,
    seed: int = 0,
    formula: AnyTasks = None,
    levels: GivenLevels | None = None,
    deterministic: bool = False,
    world: str | None = None,
    env: GivenEnv = None,
    labeller: GivenLabeller = None,
    save_failures: Path | str | None = None,
    save_traces: Path | str | None = None,
    **settings: Any,
) -> list[Result]:
    """Score a player beside the random walker and, in our worlds, the planner. Every player gets the same episodes.

    Args:
        agent: an `Agent`, a run's folder, "planner", "random", a Stable-Baselines3 model, a function from an
            observation to an action, or an object with `reset()` and `act(observation)`.
        splits, sizes: in our worlds, whose objects and which maps. By default validation, at 7, 14 and 22.
        walls: within those maps: "none", "rooms" or "maze". By default, the first kind that the run trained on.
        episodes: for each split and size.
        seed: fixes the episodes and the sampled actions.
        formula: the tasks. By default our worlds sample atomic ones, and a run on your environment keeps its own.
            A `Control`, a `Composite` or a `Generated` of `sattl_envs` gives those of `--control`, `--depth` or
            `--generated`.
        levels: a folder of levels, or a list of levels and their files, to play in place of drawn maps. Each is
            played equally often, under its own formula unless `formula` gives one.
        deterministic: take the likeliest action, in place of sampling one.
        world: where to score a player that does not say, by a `world` or an `observation_space`.
        env, labeller: your own environment, as for `train`.
        save_failures: a new or empty folder, for the first 1,000 episodes that are no clean success: as levels
            or, on your own environment, as seeds and actions.
        save_traces: a new file, for all the episodes' traces, as JSON Lines that `sattl check` reads.
        settings: for a player that is not ours, such settings of `train` as `atoms` and `time_limit`.

    Returns:
        A dictionary per split and size, as `sattl eval --json` prints them. A notebook shows them as a table.
    """
    scoring = Scoring(agent, UserCode(env, labeller), deterministic, world, episodes, seed, settings)
    chosen = None if levels is None else [level for _, level in levels_to_score(levels, formula)]
    archive = Archive.of(save_failures, save_traces, deterministic)
    return Listing(scoring.results(Request(splits, sizes, formula, walls), chosen, archive), tabulate_results)


class Scoring(NamedTuple):
    """Who is scored and how, by the arguments of `evaluate`. `sattl eval` asks one for several sets of results."""

    given: object
    code: UserCode
    deterministic: bool
    world: str | None
    episodes: int
    seed: int
    settings: dict[str, Any]

    def results(self, request: Request, levels: list[Level] | None, archive: Archive | None) -> list[Result]:
        """Those on drawn episodes or, if there are `levels`, the one on those."""
        if not levels:
            player, source = self._player_and_source(self.given, request.formula, self.world)
            return score(player, source, request, self.episodes, self.seed, archive)
        if request.chooses_maps or self.code.env is not None:
            raise SattlError("the levels are the maps. Leave out splits, sizes, walls and env.")
        given = load_unless_baseline(self.given, "auto") if isinstance(self.given, str | Path) else self.given
        place = given.recipe.world.place if isinstance(given, Agent) else getattr(given, "world", None)
        for other in {place, self.world} - {None, levels[0].world}:
            raise SattlError(f"the levels are of {levels[0].world}, but this is for {other}")
        player, source = self._player_and_source(given, levels[0].formula, levels[0].world)
        return [score_levels(player, source, levels, self.episodes, self.seed, archive)]

    def _player_and_source(self, given: object, formula: AnyTasks, world: str | None) -> tuple[Player, Source]:
        return player_and_source(given, formula, self.code, self.deterministic, world, **self.settings)


def player_and_source(
    given: object, formula: AnyTasks, code: UserCode, deterministic: bool, world: str | None = None, **settings: Any
) -> tuple[Player, Source]:
    """A user's player as a `Player`, and the source in which it is to play `formula`. The rest is as for `evaluate`."""
    given = load_unless_baseline(given, "auto") if isinstance(given, str | Path) else given
    if isinstance(given, Agent):
        source = _source_of_agent(given, formula, code, world, settings)
        return AgentPlayer(given, deterministic, source.spaces), source
    if code.env is None:
        source = _source_of_world(given, world, settings | {"labeller": code.labeller})
    else:
        values, code = split_settings({"env": code.env, "labeller": code.labeller, "formula": formula} | settings)
        recipe = Recipe.of(**{"threads": min(usable_cores(), 4), "world": world} | values)
        source = build_source(recipe.world, code, recipe.run.threads)
    return BASELINES[given]() if isinstance(given, str) else as_player(given, source, deterministic), source


def load_unless_baseline(name: Path | str, device: str) -> Agent | str:
    """The agent that a name stands for, or the name of a baseline. A run's folder of that name comes first."""
    is_baseline = name in BASELINES and not RunFolder(name).description.exists()
    return str(name) if is_baseline else load_agent(name, device=device)


def _source_of_agent(
    agent: Agent, formula: AnyTasks, code: UserCode, world: str | None, settings: dict[str, Any]
) -> Source:
    own = agent.recipe.world
    for name in settings:
        require_known("setting", name, {**DEFAULTS, **agent.recipe.flat()})
    if settings or world not in (None, agent.world):
        name = min(settings, default="world")
        raise SattlError(f"the agent was trained in {own.place}, and keeps its settings. Leave out {name}.")
    return source_of(agent, formula, code)


def _source_of_world(player: object, world: str | None, settings: dict[str, Any]) -> Source:
    """In the world that is named, that the player names, or that its `observation_space` fits."""
    if world := world or getattr(player, "world", None) or ("minecraft" if isinstance(player, str) else None):
        return build_source(Recipe.of(world=world, **settings).world)
    sources = [build_source(Recipe.of(world=name, **settings).world) for name in WORLDS]
    fitting = [source for source in sources if source.spaces.as_seen_in(getattr(player, "observation_space", None))]
    if len(fitting) != 1:
        raise SattlError("say where this player is to be scored: world='minecraft', world='minigrid', or env=...")
    return fitting[0]
