"""`sattl run`."""

from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import entry_points
from itertools import pairwise
from pathlib import Path
from typing import Any

import click

from sattl.cli.arguments import Command, json_option, load_either, ltlf_option
from sattl.cli.output import count, note, print_json
from sattl.errors import require_known, require_whole
from sattl.logic.ltlf import Ltlf
from sattl.logic.semantics import satisfies
from sattl.logic.syntax import Formula
from sattl_envs.levels.level import Level
from sattl_envs.players import BASELINES, ActionRng, Player
from sattl_envs.recorder import Recorder
from sattl_envs.rendering import STILLS
from sattl_envs.rendering.moments import Moment
from sattl_envs.rendering.text import draw_text
from sattl_envs.worlds import WORLDS
from sattl_envs.worlds.lookup import likeliest_world, load_level
from sattl_envs.worlds.world import World

_MOST_VIOLATIONS = 10  # that are told one by one


@click.command(cls=Command)
@click.argument("agent")
@click.argument("formula")
@ltlf_option
@click.option("--world", type=click.Choice(list(WORLDS)), help="By default the agent's, or the one with those atoms.")
@click.option("--size", type=int, help="In minecraft and minigrid: the side of the map. By default, 10.")
@click.option("--split", help="In those two: where distractors come from. By default, train.")
@click.option(
    "--level", "level_file", type=click.Path(path_type=Path), help="Play this level, in place of a drawn map."
)
@click.option("--seed", type=click.IntRange(0), help="Chooses the map and the actions. By default 0, or the level's.")
@click.option(
    "--deterministic/--sampled", default=None, help="Take the likeliest action. By default, as the level says."
)
@click.option("--gif", type=click.Path(dir_okay=False, path_type=Path), help="Animate the episode in this file.")
@click.option("--picture", type=click.Path(dir_okay=False, path_type=Path), help="Draw its path: PNG, SVG or PDF.")
@json_option
def run(
    agent: str,
    formula: str,
    ltlf: str | None,
    world: str | None,
    level_file: Path | None,
    seed: int | None,
    deterministic: bool | None,
    gif: Path | None,
    picture: Path | None,
    as_json: bool,
    **maps: Any,
) -> None:
    """Play one episode of a formula.

    AGENT is a world's name, for the trained agent that comes with sattl; or a run's folder, `planner` or `random`.
    `sattl objects` lists the worlds, and the names that a formula can use in each.

    \b
    sattl run minecraft "-lava U +axe ; F sword" --gif out.gif
    sattl run letters "F a & F b & G !c" --ltlf spot --picture path.pdf
    """
    if picture:
        require_known("picture format", picture.suffix.lower(), STILLS)
    parsed = load_either(formula, ltlf)
    level = None if level_file is None else load_level(level_file)
    maps = {name: value for name, value in maps.items() if value is not None}
    if level and maps:
        raise click.UsageError(f"The level is the map. Leave out --{min(maps)}.")
    if seed is None:
        seed = (level.seed if level else None) or 0
    require_whole("seed", seed, 0, 2**64 - 1)
    if agent in BASELINES:
        player = BASELINES[agent]()
    else:
        deterministic = bool(level and level.deterministic) if deterministic is None else deterministic
        player, _ = entry_points(group="sattl.players")["trained"].load()(agent, deterministic, parsed, None, None)
    claims = {"--world": world, "the agent": getattr(player, "world", None), "the level": level and level.world}
    if len(names := set(filter(None, claims.values()))) > 1:
        raise click.UsageError(", but ".join(f"{who} is for {one}" for who, one in claims.items() if one) + ".")
    chosen = WORLDS[str(names.pop()) if names else likeliest_world(parsed.atoms)]

    recorder = _play(player, chosen, parsed, level, seed, maps)
    result = _summarise(chosen, parsed, recorder)
    if gif or picture:
        _draw(recorder.moments, gif, picture, chosen.fps)
    if as_json:
        print_json(result)
    else:
        click.echo(draw_text(recorder.moments[0]))
        unfinished = "Timed out after" if recorder.steps[-1].timed_out else "Failed after"
        _narrate(result, "Finished in" if result["finished"] else unfinished)


def _play(
    player: Player, world: World, formula: Formula | Ltlf, level: Level | None, seed: int, options: dict[str, Any]
) -> Recorder:
    """Play one episode to its end. Without a level, the seed chooses the map as well as the actions."""
    if level:
        batch = world.open_levels([replace(level, formula=formula)])
    else:
        batch = world.open(1, formula, **{**world.demonstration, **options})
        batch.reset([seed])
    recorder = Recorder(batch)
    for _ in recorder.play(player, ActionRng([seed])):
        pass
    return recorder


def _summarise(world: World, formula: Formula | Ltlf, recorder: Recorder) -> dict[str, Any]:
    """The episode as `--json` prints it."""
    steps = [
        {
            "task": str(before.progress and before.progress.task),
            "action": world.actions[step.action] if isinstance(step.action, int) else step.action,
            "label": sorted(step.label),
            "reward": step.reward,
            "completed": after.completed > before.completed,
            "violation": after.violations > before.violations,
        }
        for step, (before, after) in zip(recorder.steps, pairwise(recorder.moments), strict=True)
    ]
    end = recorder.moments[-1]
    return {
        "world": world.name,
        "formula": str(formula),
        "finished": bool(end.progress and end.progress.finished),
        "violations": end.violations,
        "satisfied": satisfies(formula, [step.label for step in recorder.steps]),
        "return": round(sum(step.reward for step in recorder.steps), 10),
        "steps": steps,
    }


def _draw(history: Sequence[Moment], gif: Path | None, picture: Path | None, fps: int) -> None:
    from sattl_envs.rendering.files import MOST_FRAMES, write_gif, write_still

    if picture:
        write_still(history, picture)
        note(f"Drew {picture}.")
    if gif:
        write_gif(history, gif, fps)
        thinned = f", in {MOST_FRAMES} frames spread over the episode" if len(history) > MOST_FRAMES else ""
        note(f"Drew {gif}{thinned}.")


def _narrate(result: dict[str, Any], ending: str) -> None:
    """Print a line for each completed task and each violation, and then the verdict."""
    violations = 0
    for number, step in enumerate(result["steps"], 1):
        violations += step["violation"]
        if step["completed"] or (step["violation"] and violations <= _MOST_VIOLATIONS):
            what = "a task is done" if step["completed"] else "a violation"
            where = " and ".join(step["label"]) or "the floor"
            click.echo(f"step {number}: on {where}, {what} (shown: {step['task']})")
    click.echo(
        f"{ending} {count(len(result['steps']), 'step')} with {count(violations, 'violation')}; return "
        f"{result['return']:+.2f}. The trace {'satisfies' if result['satisfied'] else 'does not satisfy'} the formula."
    )
