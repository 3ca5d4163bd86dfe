"""`sattl run`."""

import io
from difflib import get_close_matches
from functools import partial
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
from sattl_envs.commands.recording import record_arena, record_grid
from sattl_envs.players import YARDSTICKS
from sattl_envs.worlds import WORLDS

_MAX_FRAMES = 300
_ATOMS = {name: world.objects for name, world in WORLDS.items()}
_ATOMS |= {name: arena.alphabet.atoms for name, arena in ARENAS.items()}


@click.command(cls=Command)
@click.argument("agent")
@click.argument("formula")
@ltlf_option
@click.option("--world", type=click.Choice(list(_ATOMS)), help="By default the agent's, or the one with those atoms.")
@click.option("--size", type=int, help="In minecraft and minigrid: the side of the map. By default, 10.")
@click.option("--split", help="In those two: where distractors come from. By default, train.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="Chooses the map.")
@click.option("--gif", type=click.Path(dir_okay=False, path_type=Path), help="Draw the episode into this file.")
@json_option
def run(
    agent: str,
    formula: str,
    ltlf: str | None,
    world: str | None,
    seed: int,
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
    require_whole("seed", seed, 0, 2**63 - 1)
    player = (
        YARDSTICKS[agent]() if agent in YARDSTICKS else entry_points(group="sattl.players")["trained"].load()(agent)
    )
    if world and world != getattr(player, "world", world):
        raise click.UsageError(f"{agent} was not trained in {world}. Leave out --world.")
    world = world or getattr(player, "world", None) or _likeliest_world(parsed.atoms)
    record = record_arena if world in ARENAS else partial(record_grid, size=10)
    maps = {name: value for name, value in maps.items() if value is not None}
    start, steps, frames, finished, timed_out = record(player, world, parsed, seed, _MAX_FRAMES if gif else 0, **maps)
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


def _likeliest_world(atoms: tuple[str, ...]) -> str:
    def matches(name: str) -> list[int]:
        return [sum(bool(get_close_matches(atom, _ATOMS[name], 1, cutoff)) for atom in atoms) for cutoff in (1, 0.7)]

    return max(_ATOMS, key=matches)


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
