"""`sattl run`."""

import io
from difflib import get_close_matches
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import click
import numpy as np
from PIL import Image

from sattl.cli.arguments import Command, json_option, load_formula
from sattl.cli.output import count, note, print_json
from sattl.errors import require_whole
from sattl.files import write_atomically
from sattl.logic.semantics import satisfies
from sattl.logic.syntax import Formula
from sattl_envs.engine.simulator import Simulator
from sattl_envs.players import YARDSTICKS, Player, play_out
from sattl_envs.rendering.picture import draw_frame
from sattl_envs.rendering.text import draw_text
from sattl_envs.scenario import build_simulator
from sattl_envs.worlds import WORLDS

_MAX_FRAMES = 300


@click.command(cls=Command)
@click.argument("agent")
@click.argument("formula")
@click.option("--world", type=click.Choice(list(WORLDS)), help="By default the agent's, or the one with those objects.")
@click.option("--size", default=10, show_default=True, help="The side of the map.")
@click.option("--split", default="train", show_default=True, help="Where distractors come from.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="Chooses the map.")
@click.option("--gif", type=click.Path(dir_okay=False, path_type=Path), help="Draw the episode into this file.")
@json_option
def run(
    agent: str, formula: str, world: str | None, size: int, split: str, seed: int, gif: Path | None, as_json: bool
) -> None:
    """Play one episode of a formula.

    AGENT is `minecraft` or `minigrid`, for the trained agent that comes with sattl; or a run's folder,
    `planner` or `random`. `sattl objects` lists the names that a formula can use.

    \b
    sattl run minecraft "-lava U +axe ; F sword" --gif out.gif
    """
    parsed = load_formula(formula)
    require_whole("seed", seed, 0, 2**63 - 1)
    player = (
        YARDSTICKS[agent]() if agent in YARDSTICKS else entry_points(group="sattl.players")["trained"].load()(agent)
    )
    if world and world != getattr(player, "world", world):
        raise click.UsageError(f"{agent} was not trained in {world}. Leave out --world.")
    world = world or getattr(player, "world", None) or _likeliest_world(parsed)
    simulator = build_simulator(world, 1, split=split, size=size, formula=parsed)
    simulator.reset([seed])
    start = draw_text(simulator.snapshot(0))
    steps, frames = _record(player, simulator, seed, _MAX_FRAMES if gif else 0)
    result = {
        "world": world,
        "formula": str(parsed),
        "finished": not simulator.snapshot(0).instruction,
        "violations": int(simulator.episodes["violations"][0]),
        "satisfied": satisfies(parsed, [step["label"] for step in steps]),
        "return": round(sum(step["reward"] for step in steps), 10),
        "steps": steps,
    }
    if gif:
        _save_gif(frames, gif)
        note(f"Drew {gif}" + (f", up to step {_MAX_FRAMES - 1}." if len(frames) <= len(steps) else "."))
    if as_json:
        print_json(result)
    else:
        click.echo(start)
        _narrate(result)


def _likeliest_world(formula: Formula) -> str:
    def matches(name: str) -> list[int]:
        objects = WORLDS[name].objects
        return [sum(bool(get_close_matches(atom, objects, 1, cutoff)) for atom in formula.atoms) for cutoff in (1, 0.7)]

    return max(WORLDS, key=matches)


def _record(
    player: Player, simulator: Simulator, seed: int, most: int
) -> tuple[list[dict[str, Any]], list[np.ndarray]]:
    world, before = simulator.world, simulator.snapshot(0)
    steps: list[dict[str, Any]] = []
    frames = [draw_frame(before, simulator.observe()[0])] if most else []
    for actions, step in play_out(player, simulator, seed):
        after = simulator.snapshot(0)
        steps.append(
            {
                "task": before.instruction,
                "action": world.actions[actions[0]],
                "label": [world.objects[step.objects[0]]] if step.objects[0] >= 0 else [],
                "reward": float(step.rewards[0]),
                "completed": bool(step.progressed[0] or step.finished[0]),
                "violation": bool(after.episode["violations"] > before.episode["violations"]),
            }
        )
        if len(frames) < most:
            frames.append(draw_frame(after, step.observations[0], [entry["reward"] for entry in steps]))
        before = after
    return steps, frames


def _narrate(result: dict[str, Any]) -> None:
    violations = 0
    for number, step in enumerate(result["steps"], 1):
        violations += step["violation"]
        if step["completed"] or (step["violation"] and violations <= 10):
            what = "a task is done" if step["completed"] else "a violation"
            click.echo(f"step {number}: on {''.join(step['label']) or 'the floor'}, {what} (shown: {step['task']})")
    ending = "Finished in" if result["finished"] else "Timed out after"
    click.echo(
        f"{ending} {count(len(result['steps']), 'step')} with {count(violations, 'violation')}; return "
        f"{result['return']:+.2f}. The trace {'satisfies' if result['satisfied'] else 'does not satisfy'} the formula."
    )


def _save_gif(frames: list[np.ndarray], path: Path) -> None:
    first, *rest = map(Image.fromarray, frames)
    buffer = io.BytesIO()
    first.save(buffer, "GIF", save_all=True, append_images=rest, duration=[250] * len(rest) + [1500], loop=0)
    write_atomically(path, buffer.getvalue())
