"""`sattl run`."""

from contextlib import closing
from dataclasses import replace
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, NamedTuple

import click

from sattl.cli.arguments import Command, json_option, load_either, ltlf_option
from sattl.cli.output import note, print_json
from sattl.display.words import count
from sattl.episodes.named_code import find_code
from sattl.errors import require_known, require_whole, shown
from sattl.logic.languages import AnyFormula
from sattl.logic.ltl import Ltl
from sattl.logic.semantics import satisfies
from sattl.omega.compiler import compile_ldba
from sattl_envs.batch import Batch
from sattl_envs.failures import load_failure
from sattl_envs.levels.level import Level
from sattl_envs.players import BASELINES, ActionRng, Player
from sattl_envs.recorder import Recorder
from sattl_envs.rendering import STILLS
from sattl_envs.rendering.text import draw_text
from sattl_envs.worlds import WORLDS
from sattl_envs.worlds.gymnasium import GymnasiumWorld
from sattl_envs.worlds.lookup import likeliest_world, load_level
from sattl_envs.worlds.simulated import SimulatedBatch
from sattl_envs.worlds.world import World

_MOST_VIOLATIONS = 10  # that are told one by one
_MOST_DONE = 40  # likewise, of completed tasks or accepting steps
_VERDICTS = {True: "satisfies the formula", False: "does not satisfy the formula", None: "leaves the formula open"}


@click.command(cls=Command)
@click.argument("agent")
@click.argument("formula", required=False)
@ltlf_option
@click.option("--world", type=click.Choice(list(WORLDS)), help="By default the agent's, or the one with those atoms.")
@click.option("--size", type=int, help="In minecraft and minigrid: the side of the map. By default, 10.")
@click.option("--split", help="In those two: where distractors come from. By default, train.")
@click.option("--walls", help="In those two: none, rooms or maze. By default, none.")
@click.option("--level", type=click.Path(path_type=Path), help="Play this level, in place of a drawn map.")
@click.option("--env", help="Your own environment: a Gymnasium id, or module:function that makes it.")
@click.option("--labeller", help="Its labeller, as module:function.")
@click.option("--seed", type=click.IntRange(0), help="Chooses the map and the actions. By default 0, or the level's.")
@click.option(
    "--deterministic/--sampled", default=None, help="Take the likeliest action. By default, as the level says."
)
@click.option("--gif", type=click.Path(dir_okay=False, path_type=Path), help="Animate the episode in this file.")
@click.option("--picture", type=click.Path(dir_okay=False, path_type=Path), help="Draw its path: PNG, SVG or PDF.")
@click.option("--html", type=click.Path(dir_okay=False, path_type=Path), help="Write a page that steps through it.")
@json_option
def run(
    agent: str,
    formula: str | None,
    ltlf: str | None,
    env: str | None,
    labeller: str | None,
    gif: Path | None,
    picture: Path | None,
    html: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Play one episode of a formula.

    AGENT is a world's name, for the trained agent that comes with sattl; or a run's folder, `planner` or `random`; or
    the file of a failure on your own environment, which is replayed. Such a file, or a level, may give the FORMULA.
    `sattl objects` lists the worlds, and the names that a formula can use in each.

    \b
    sattl run minecraft "-lava U +axe ; F sword" --gif out.gif
    sattl run letters "F a & F b & G !c" --ltlf spot --picture path.pdf
    sattl run letters "GF a & GF b & G !c" --ltl --html episode.html
    sattl run failures/1-violation.json --env FrozenLake-v1 --labeller my_lake:labeller --gif out.gif
    """
    if picture:
        require_known("picture format", picture.suffix.lower(), STILLS)
    parsed = None if formula is None else load_either(formula, ltlf)
    options = {name: value for name, value in options.items() if value is not None}
    film = bool(gif or picture or html)
    if agent not in (*BASELINES, *WORLDS) and Path(agent).is_file():
        _refuse(options, "A saved failure has its own seed and actions")
        episode = _replay(Path(agent), parsed, env, labeller, film)
    else:
        episode = _play(agent, parsed, env, labeller, film, **options)

    result = _summarise(episode)
    if film:
        _draw(episode, gif, picture, html)
    if as_json:
        print_json(result)
    else:
        click.echo(draw_text(episode.recorder.moments[0]))
        _narrate(result, episode)


class _Episode(NamedTuple):
    """One that has been played."""

    world: World
    formula: AnyFormula
    recorder: Recorder


def _replay(path: Path, formula: AnyFormula | None, env: str | None, labeller: str | None, film: bool) -> _Episode:
    """Take a saved failure's actions again, on the environment that the user names."""
    if path.suffix == ".level":
        raise click.UsageError(f"A level needs a player. Write: sattl run AGENT --level {path}")
    failure = load_failure(path)
    if env is None:
        raise click.UsageError("A saved failure names no code. Give its --env again, and any --labeller.")
    formula = _required(formula or failure.formula)
    world = failure.world_of(env, *find_code(env, labeller))
    return _Episode(world, formula, failure.replay(world, film, formula))


def _play(
    agent: str,
    formula: AnyFormula | None,
    env: str | None,
    labeller: str | None,
    film: bool,
    seed: int | None = None,
    deterministic: bool | None = None,
    **place: Any,
) -> _Episode:
    """Play one episode to its end. Without a level, the seed chooses where it begins as well as the actions.

    `place` has those of the options --world, --level, --size, --split and --walls that were given.
    """
    if "level" in place and place["level"].suffix == ".json":
        raise click.UsageError(f"A saved failure takes the agent's place. Write: sattl run {place['level']} --env ...")
    if env:
        _refuse(place, "Your own environment has no maps of ours")
    elif labeller and agent in BASELINES:
        raise click.UsageError("--labeller is for your own environment. Give its --env as well.")
    level = load_level(place.pop("level")) if "level" in place else None
    formula = _required(formula or (level and level.formula))
    seed = require_whole("seed", ((level and level.seed) or 0) if seed is None else seed, 0, 2**64 - 1)
    deterministic = bool(level and level.deterministic) if deterministic is None else deterministic
    if agent in BASELINES:
        player = BASELINES[agent]()
        own = GymnasiumWorld(env, *find_code(env, labeller)).open(1, formula) if env else None
    else:
        load = entry_points(group="sattl.players")["trained"].load()
        player, own = load(agent, deterministic, formula, env, labeller)
    world = own.world if own else _one_of_ours(player, formula, level, place.pop("world", None))
    batch = _begin_own(own, seed, film) if own else _begin(world, formula, level, seed, place)
    with closing(batch):
        recorder = Recorder(batch)
        for _ in recorder.play(player, ActionRng([seed])):
            pass
    return _Episode(world, formula, recorder)


def _one_of_ours(player: Player, formula: AnyFormula, level: Level | None, named: str | None) -> World:
    """The world that --world, the agent and the level agree on, or else the one with the formula's atoms."""
    claims = {"--world": named, "the agent": getattr(player, "world", None), "the level": level and level.world}
    if len(names := set(filter(None, claims.values()))) > 1:
        raise click.UsageError(", but ".join(f"{who} is for {one}" for who, one in claims.items() if one) + ".")
    return WORLDS[str(names.pop()) if names else likeliest_world(formula.atoms)]


def _begin(world: World, formula: AnyFormula, level: Level | None, seed: int, options: dict[str, Any]) -> Batch:
    """A batch of one of our worlds, in which one episode has just begun."""
    if level:
        _refuse(options, "The level is the map")
        return world.open_levels([replace(level, formula=formula)])
    batch = world.open(1, formula, **{**world.demonstration, **options})
    batch.reset([seed])
    return batch


def _begin_own(batch: SimulatedBatch, seed: int, film: bool) -> Batch:
    """A batch of a user's environment, once its one episode has begun."""
    if film:
        batch.simulator.film()
    batch.reset([seed])
    return batch


def _required(formula: object) -> AnyFormula:
    if not isinstance(formula, AnyFormula):
        raise click.UsageError("Give a FORMULA. It may be left out only for a level or a saved failure that has one.")
    return formula


def _refuse(options: dict[str, Any], reason: str) -> None:
    """Refuse these options, if there are any."""
    if options:
        raise click.UsageError(f"{reason}. Leave out --{min(options)}.")


def _summarise(episode: _Episode) -> dict[str, Any]:
    """The episode as `--json` prints it."""
    world, formula, recorder = episode
    return {
        "world": world.name,
        "formula": str(formula),
        "finished": recorder.steps[-1].finished,
        "violations": recorder.moments[-1].violations,
        "satisfied": _verdict(formula, recorder),
        "return": round(sum(step.reward for step in recorder.steps), 10),
        "steps": recorder.rows(world.actions),
    }


def _verdict(formula: AnyFormula, recorder: Recorder) -> bool | None:
    """Whether the trace satisfies the formula. Under LTL, that is None if the trace leaves it open."""
    trace = [step.label for step in recorder.steps]
    if not isinstance(formula, Ltl):
        return satisfies(formula, trace)
    return recorder.steps[-1].finished or compile_ldba(formula).verdict_after(trace)


def _draw(episode: _Episode, gif: Path | None, picture: Path | None, html: Path | None) -> None:
    from sattl_envs.page import write_page
    from sattl_envs.rendering.files import MOST_FRAMES, write_gif, write_still

    history = episode.recorder.moments
    if html:
        write_page(episode.recorder, episode.world, html)
        note(f"Wrote {html}.")
    if picture:
        write_still(history, picture)
        note(f"Drew {picture}.")
    if gif:
        write_gif(history, gif, episode.world.fps)
        thinned = f", in {MOST_FRAMES} frames spread over the episode" if len(history) > MOST_FRAMES else ""
        note(f"Drew {gif}{thinned}.")


def _narrate(result: dict[str, Any], episode: _Episode) -> None:
    """Print a line for each completed task and each violation, and then the verdict."""
    nowhere = "the empty label" if isinstance(episode.world, GymnasiumWorld) else "the floor"
    done = "an accepting step" if isinstance(episode.formula, Ltl) else "a task is done"
    violations = completed = 0
    for number, step in enumerate(result["steps"], 1):
        violations += step["violation"]
        completed += step["completed"]
        if (step["completed"] and completed <= _MOST_DONE) or (step["violation"] and violations <= _MOST_VIOLATIONS):
            what = done if step["completed"] else "a violation"
            where = " and ".join(map(shown, step["label"])) or nowhere
            task = f" (shown: {step['task']})" if step["task"] else ""
            click.echo(f"step {number}: on {where}, {what}{task}")
    last = episode.recorder.steps[-1]
    endings = {"Finished in": last.finished, "Timed out after": last.timed_out, "Failed after": last.terminated}
    ending = next(filter(endings.get, endings), "Stopped after")
    accepted = f"{count(completed, 'accepting step')} and " if isinstance(episode.formula, Ltl) else ""
    click.echo(
        f"{ending} {count(len(result['steps']), 'step')} with {accepted}{count(violations, 'violation')}; return "
        f"{result['return']:+.2f}. The trace {_VERDICTS[result['satisfied']]}."
    )
