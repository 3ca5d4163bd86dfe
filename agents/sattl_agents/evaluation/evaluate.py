"""Finds out where a player is to be scored."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sattl.errors import SattlError
from sattl.hardware import usable_cores
from sattl_agents.agent import Agent, AgentPlayer, load_agent
from sattl_agents.evaluation.keeping import Keeper
from sattl_agents.evaluation.players import as_guest
from sattl_agents.evaluation.scores import YARDSTICKS, score
from sattl_agents.evaluation.statistics import Result
from sattl_agents.runs.folder import RunFolder
from sattl_agents.settings import Settings
from sattl_agents.sources.catalogue import SOURCES, build_source
from sattl_agents.sources.given import Given, split_settings
from sattl_agents.sources.source import Request, Source


def evaluate(
    agent: Any,
    *,
    splits: Sequence[str] | None = None,
    sizes: Sequence[int] | None = None,
    episodes: int = 500,
    seed: int = 0,
    formula: Any = None,
    deterministic: bool = False,
    world: str | None = None,
    env: Any = None,
    labeller: Any = None,
    save_failures: Path | str | None = None,
    save_traces: Path | str | None = None,
    **settings: Any,
) -> list[Result]:
    """Score a player beside the random walker and, in our worlds, the planner. Every player gets the same episodes.

    Args:
        agent: an `Agent`, a run's folder, "planner", "random", a Stable-Baselines3 model, or an object with
            `reset()` and `act(observation)`.
        splits, sizes: in our worlds, whose objects and which maps. By default validation, at 7, 14 and 22.
        episodes: for each split and size.
        seed: fixes the episodes and the sampled actions.
        formula: the tasks. By default our worlds sample atomic ones, and a run on your environment keeps its own.
        deterministic: take the likeliest action, in place of sampling one.
        world: where to score a player that does not say, by a `world` or an `observation_space`.
        env, labeller: your own environment, as for `train`.
        save_failures: a new or empty folder, for the first 1,000 episodes that are no clean success, as levels.
        save_traces: a new file, for all the episodes' traces, as JSON Lines that `sattl check` reads.
        settings: for a player that is not ours, such settings of `train` as `atoms` and `time_limit`.

    Returns:
        A dictionary per split and size, as `sattl eval --json` prints them.
    """
    keeper = Keeper.of(save_failures, save_traces, deterministic)
    request, given = Request(splits, sizes, formula), Given(env, labeller)
    return evaluate_keeping(agent, request, given, episodes, seed, deterministic, world, keeper, **settings)


def evaluate_keeping(
    agent: Any,
    request: Request,
    given: Given,
    episodes: int,
    seed: int,
    deterministic: bool,
    world: str | None,
    keeper: Keeper | None,
    **settings: Any,
) -> list[Result]:
    """`evaluate`, for callers that keep the episodes of several in one place."""
    agent = load_unless_yardstick(agent, "auto") if isinstance(agent, str | Path) else agent
    if isinstance(agent, Agent):
        if settings or world not in (None, agent.world):
            name = min(settings, default="world")
            raise SattlError(
                f"the agent was trained in {agent.settings.place}, and keeps its settings. Leave out {name}."
            )
        return score_agent(agent, given, request, episodes, seed, deterministic, keeper)
    if given.env is None:
        source = world_for(agent, world, labeller=given.labeller, **settings)
    else:
        code = {"env": given.env, "labeller": given.labeller, "formula": request.formula}
        values, given = split_settings(code | settings)
        source = build_source(Settings.of(world=world, threads=min(usable_cores(), 4), **values), given)
        request = request._replace(formula=None)
    player = agent if isinstance(agent, str) else as_guest(agent, source.spaces, deterministic)
    return score(player, source, request, episodes, seed, keeper)


def load_unless_yardstick(name: Path | str, device: str) -> Agent | str:
    """A run's folder in the working directory comes first."""
    is_yardstick = name in YARDSTICKS and not RunFolder(name).description.exists()
    return str(name) if is_yardstick else load_agent(name, device=device)


def score_agent(
    agent: Agent,
    given: Given,
    request: Request,
    episodes: int,
    seed: int,
    deterministic: bool,
    keeper: Keeper | None = None,
) -> list[Result]:
    if agent.settings.formula_object and given.formula is None:  # then the tasks to score must stand in for training's
        given = given._replace(formula=request.formula)
    source = build_source(agent.settings, given)
    source.spaces.require_same(agent.network.spaces, "the agent")
    return score(AgentPlayer(agent, deterministic), source, request, episodes, seed, keeper)


def world_for(player: Any, world: str | None, **settings: Any) -> Source:
    if world := world or getattr(player, "world", None) or ("minecraft" if isinstance(player, str) else None):
        return build_source(Settings.of(world=world, **settings))
    sources = [build_source(Settings.of(world=name, **settings)) for kind in SOURCES for name in kind.worlds()]
    fitting = [source for source in sources if source.spaces.as_seen_in(getattr(player, "observation_space", None))]
    if len(fitting) != 1:
        raise SattlError("say where this player is to be scored: world='minecraft', world='minigrid', or env=...")
    return fitting[0]
