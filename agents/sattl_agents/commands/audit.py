"""`sattl audit`."""

import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from sattl.cli.arguments import Command, json_option, load_either, ltlf_option
from sattl.cli.output import note, print_json
from sattl.display.words import count

if TYPE_CHECKING:
    from sattl_agents.auditing.audit import Audit
    from sattl_agents.auditing.replay import Failure
    from sattl_envs.failures import FailedEpisode


@click.command(cls=Command)
@click.argument("player")
@click.argument("formula")
@ltlf_option
@click.option("--size", type=int, help="In minecraft and minigrid: the side of the maps. By default, 7.")
@click.option("--walls", help="Within those maps: none, rooms or maze.")
@click.option("--episodes", default=10_000, show_default=True, help="How many to draw.")
@click.option("--seed", default=0, show_default=True, help="Fixes the episodes and the sampled actions.")
@click.option("--out", type=click.Path(path_type=Path), help="A new folder, for the smallest failures and pictures.")
@click.option("--deterministic", is_flag=True, help="Take the likeliest action, in place of sampling one.")
@click.option("--exhaustive", type=int, help="Play every level with up to this many objects, by the likeliest actions.")
@click.option(
    "--distractor", "distractors", multiple=True, help="With --exhaustive: one more kind of object. Repeatable."
)
@click.option("--split", help="Without it: where distractors come from. By default, validation.")
@click.option("--world", help="For planner and random. By default, the one with the formula's atoms.")
@click.option("--env", help="Your own environment, as it was given to sattl train.")
@click.option("--labeller", help="Its labeller, likewise.")
@json_option
@click.pass_context
def audit(context: click.Context, player: str, formula: str, ltlf: str | None, as_json: bool, **options: Any) -> None:
    """Find a player's failures, and shrink them.

    PLAYER is a run's folder, a world's name for the agent that comes with sattl, `planner` or `random`. A failure is a
    violation, or an episode that ends unfinished, on a level that can be solved. Exits 1 if there is any.

    \b
    sattl audit minigrid "-orange_lava U grey_key" --size 14 --out failures
    sattl audit minecraft "-lava U axe" --size 5 --exhaustive 3
    sattl audit runs/lake "-hole U goal" --env FrozenLake8x8-v1 --labeller my_lake:labeller
    """
    tree = load_either(formula, ltlf)
    for name in ("episodes", "seed"):
        if options["exhaustive"] is not None and context.get_parameter_source(name) is not ParameterSource.DEFAULT:
            raise click.UsageError(f"--exhaustive draws nothing at random. Leave out --{name}.")

    from sattl_agents.auditing.audit import audit

    found = audit(player, tree, **options)
    if as_json:
        print_json(_record(found) | {"formula": str(tree)})
    else:
        _print_audit(found, player)
        if found.files:
            first = str(found.files[0])
            code = [word for name in ("env", "labeller") if options[name] for word in (f"--{name}", options[name])]
            again = shlex.join(["sattl", "run", *([first, *code] if code else [player, "--level", first])])
            note(f"Saved {count(len(found.files), 'failure')}, with pictures. Replay the first with: {again}")
    sys.exit(bool(found.failures))


def _record(found: "Audit") -> dict[str, Any]:
    from sattl_agents.auditing.audit import CONFIDENCE

    keys = ("world", "covered", "exhaustive", "determined", "episodes", "unsolvable", "failures", "counts", "bound")
    failures: Sequence[Failure | FailedEpisode] = found.smallest
    files: Sequence[Path | None] = [*found.files] or [None] * len(failures)
    smallest = [
        {"kind": one.kind, "steps": one.steps, **_start(one), "file": file and str(file), "page": page and str(page)}
        for one, file, page in zip(failures, files, found.pages, strict=True)
    ]
    confidence = 1 if found.exact else CONFIDENCE
    return {key: getattr(found, key) for key in keys} | {"confidence": confidence, "smallest": smallest}


def _start(failure: "Failure | FailedEpisode") -> dict[str, Any]:
    """What replays a failure: its level, or its seed and actions."""
    from sattl_envs.actions import as_plain
    from sattl_envs.failures import FailedEpisode

    if isinstance(failure, FailedEpisode):
        return {"seed": failure.seed, "actions": as_plain(failure.actions)}
    return {"size": failure.level.size, "objects": len(failure.level.objects), "level": str(failure.level)}


def _print_audit(found: "Audit", player: str) -> None:
    from sattl_agents.auditing.audit import describe_failure

    click.echo(str(found))
    if found.exact and player != "planner":
        click.echo("It is of the agent's likeliest actions. By default an agent samples, and may then do otherwise.")
    if found.failures and not found.smallest:
        note("Warning: no failure came again when it was replayed, so this player does not repeat itself.")
    failures: Sequence[Failure | FailedEpisode] = found.smallest
    for failure, page in zip(failures, found.pages, strict=True):
        level = _start(failure).get("level")
        click.echo(f"\n{describe_failure(failure)}\n\n{level}".rstrip() if level else describe_failure(failure))
        if page:
            click.echo(f"Step through it at {page.resolve().as_uri()}")
