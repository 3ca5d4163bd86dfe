"""`sattl run`."""

import io
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import click
import numpy as np
from PIL import Image

from sattl.cli.arguments import Command, json_option, load_either, ltlf_option
from sattl.cli.output import count, note, print_json
from sattl.errors import require_whole
from sattl.files import write_atomically
from sattl.logic.semantics import satisfies
from sattl_envs.arenas import ARENAS
from sattl_envs.atoms import atoms_by_world, likeliest_world
from sattl_envs.commands.recording import record_arena, record_grid
from sattl_envs.dice import Dice
from sattl_envs.levels.reading import load_level
from sattl_envs.players import YARDSTICKS

_MAX_FRAMES = 300


@click.command(cls=Command)
@click.argument("agent")
@click.argument("formula")
@ltlf_option
@click.option(
    "--world", type=click.Choice(list(atoms_by_world())), help="By default the agent's, or the one with those atoms."
)
@click.option("--size", type=int, help="In minecraft and minigrid: the side of the map. By default, 10.")
@click.option("--split", help="In those two: where distractors come from. By default, train.")
@click.option(
    "--level", "level_file", type=click.Path(path_type=Path), help="Play this level, in place of a drawn map."
)
@click.option("--seed", type=click.IntRange(0), help="Chooses the map and the actions. By default 0, or the level's.")
@click.option(
    "--deterministic/--sampled", default=None, help="Take the likeliest action. By default, as the level says."
)
@click.option("--gif", type=click.Path(dir_okay=False, path_type=Path), help="Draw the episode into this file.")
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
    as_json: bool,
    **maps: Any,
) -> None:
    """Play one episode of a formula.

    AGENT is a world's name, for the trained agent that comes with sattl; or a run's folder, `planner` or `random`.
    `sattl objects` lists the worlds, and the names that a formula can use in each.

    \b
    sattl run minecraft "-lava U +axe ; F sword" --gif out.gif
    sattl run letters "F a & F b & G !c" --ltlf spot
    """
    parsed = load_either(formula, ltlf)
    level = None if level_file is None else load_level(level_file)
    maps = {name: value for name, value in maps.items() if value is not None}
    if level and maps:
        raise click.UsageError(f"The level is the map. Leave out --{min(maps)}.")
    dice = Dice(require_whole("seed", seed or 0, 0, 2**63 - 1))
    if level:
        dice = Dice.of([level.seed or 0 if seed is None else seed])
    if agent in YARDSTICKS:
        player = YARDSTICKS[agent]()
    else:
        deterministic = bool(level and level.deterministic) if deterministic is None else deterministic
        player = entry_points(group="sattl.players")["trained"].load()(agent, deterministic)
    claims: dict[str, Any] = {
        "--world": world,
        "the agent": getattr(player, "world", None),
        "the level": getattr(level, "world", None),
    }
    if len(worlds := set(filter(None, claims.values()))) > 1:
        raise click.UsageError(", but ".join(f"{who} is for {one}" for who, one in claims.items() if one) + ".")
    world = str(worlds.pop() if worlds else likeliest_world(parsed.atoms))
    record = record_arena if world in ARENAS else record_grid
    start, steps, frames, finished, timed_out = record(
        player, world, parsed, dice, _MAX_FRAMES * bool(gif), level, **maps
    )
    result = {
        "world": world,
        "formula": str(parsed),
        "finished": finished,
        "violations": sum(step["violation"] for step in steps),
        "satisfied": satisfies(parsed, [step["label"] for step in steps]),
        "return": round(sum(step["reward"] for step in steps), 10),
        "steps": steps,
    }
    if gif:
        _save_gif(frames, gif, 1000 // (ARENAS[world].fps if world in ARENAS else 4))
        note(f"Drew {gif}" + (f", up to step {_MAX_FRAMES - 1}." if len(frames) <= len(steps) else "."))
    if as_json:
        print_json(result)
    else:
        click.echo(start)
        _narrate(result, "Finished in" if finished else "Timed out after" if timed_out else "Failed after")


def _narrate(result: dict[str, Any], ending: str) -> None:
    violations = 0
    for number, step in enumerate(result["steps"], 1):
        violations += step["violation"]
        if step["completed"] or (step["violation"] and violations <= 10):
            what = "a task is done" if step["completed"] else "a violation"
            where = " and ".join(step["label"]) or "the floor"
            click.echo(f"step {number}: on {where}, {what} (shown: {step['task']})")
    click.echo(
        f"{ending} {count(len(result['steps']), 'step')} with {count(violations, 'violation')}; return "
        f"{result['return']:+.2f}. The trace {'satisfies' if result['satisfied'] else 'does not satisfy'} the formula."
    )


def _save_gif(frames: list[np.ndarray], path: Path, milliseconds: int) -> None:
    first, *rest = map(Image.fromarray, frames)
    buffer = io.BytesIO()
    first.save(buffer, "GIF", save_all=True, append_images=rest, duration=[milliseconds] * len(rest) + [1500], loop=0)
    write_atomically(path, buffer.getvalue())
