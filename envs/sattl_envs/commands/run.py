"""`sattl run`."""

from collections.abc import Sequence
from importlib.metadata import entry_points
from itertools import pairwise, starmap
from pathlib import Path
from typing import Any

import click

from sattl.cli.arguments import Command, json_option, load_either, ltlf_option
from sattl.cli.explanation import disagreement
from sattl.cli.output import count, note, print_json
from sattl.errors import require_known, require_whole
from sattl.logic.ltlf import Ltlf
from sattl.logic.semantics import satisfies
from sattl.logic.syntax import Formula
from sattl.machines.rules import Rules
from sattl.machines.tasks.machine import TaskMachine
from sattl.traces.checking import check_traces
from sattl.traces.formula_check import FormulaCheck
from sattl_envs.arenas import ARENAS
from sattl_envs.atoms import atoms_by_world, likeliest_world
from sattl_envs.commands.recording import Turn, play_arena, play_grid
from sattl_envs.dice import Dice
from sattl_envs.levels.reading import load_level
from sattl_envs.players import YARDSTICKS
from sattl_envs.rendering import STILLS
from sattl_envs.rendering.moments import Moment
from sattl_envs.rendering.text import draw_text
from sattl_envs.worlds import WORLDS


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
    turns = list((play_arena if world in ARENAS else play_grid)(player, world, parsed, dice, level, **maps))
    result = {"world": world, **_summarise(parsed, turns)}
    if gif or picture:
        _draw([turn.moment for turn in turns], gif, picture, (WORLDS | ARENAS)[world].fps)
    if as_json:
        print_json(result)
    else:
        click.echo(draw_text(turns[0].moment))
        ending = "Finished in" if result["finished"] else "Timed out after" if turns[-1].timed_out else "Failed after"
        _narrate(result, ending)
    if isinstance(parsed, Formula):
        _note_readings(parsed, result)


def _summarise(formula: Formula | Ltlf, turns: list[Turn]) -> dict[str, Any]:
    steps, end = list(starmap(_step, pairwise(turns))), turns[-1].moment
    return {
        "formula": str(formula),
        "finished": bool(end.progress and end.progress.finished),
        "violations": end.violations,
        "satisfied": satisfies(formula, [step["label"] for step in steps]),
        "return": round(sum(step["reward"] for step in steps), 10),
        "steps": steps,
    }


def _step(before: Turn, turn: Turn) -> dict[str, Any]:
    return {
        "task": str(before.moment.progress and before.moment.progress.task),
        "action": turn.action,
        "label": list(turn.label),
        "reward": turn.reward,
        "completed": turn.moment.completed > before.moment.completed,
        "violation": turn.moment.violations > before.moment.violations,
    }


def _draw(history: Sequence[Moment], gif: Path | None, picture: Path | None, fps: int) -> None:
    from sattl_envs.rendering.files import MOST_FRAMES, write_gif, write_still

    if picture:
        write_still(history, picture)
        note(f"Drew {picture}.")
    if gif:
        write_gif(history, gif, fps)
        note(f"Drew {gif}" + f", in {MOST_FRAMES} frames spread over the episode" * (len(history) > MOST_FRAMES) + ".")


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


def _note_readings(formula: Formula, result: dict[str, Any]) -> None:
    """Violations are counted task by task, and the verdict is on the whole trace, so the two can seem at odds."""
    labels = [frozenset(step["label"]) for step in result["steps"]]
    (checked,) = check_traces(labels, lambda: FormulaCheck(TaskMachine(formula, Rules()), "chop", 0))
    if remark := disagreement(checked | {"name": "this episode"}):
        note(remark)
    if result["violations"] and result["satisfied"]:
        note("Note: a violation breaks the task under way. The verdict is chop's, which lets that task begin later.")
