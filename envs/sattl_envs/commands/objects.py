"""`sattl objects`."""

import click

from sattl.cli.arguments import Command, json_option
from sattl.cli.output import print_json
from sattl.errors import require_known
from sattl_envs.arenas import ARENAS
from sattl_envs.engine.board import Family
from sattl_envs.worlds import WORLDS


@click.command(cls=Command)
@click.argument("world", required=False)
@json_option
def objects(world: str | None, as_json: bool) -> None:
    """List the names that formulas can use in each world, or in WORLD."""
    if world:
        require_known("world", world, [*WORLDS, *ARENAS])
    grids = {
        name: {
            split: {"reach": found.pool(split, Family.REACH), "others": found.pool(split, Family.AVOID)}
            for split in found.splits
        }
        for name, found in WORLDS.items()
        if world in (name, None)
    }
    arenas = {name: {"atoms": found.alphabet.atoms} for name, found in ARENAS.items() if world in (name, None)}
    if as_json:
        print_json(grids or arenas)  # an arena has no splits, so it is listed only by name
        return
    for name, splits in grids.items():
        for split, pools in splits.items():
            groups = {"": pools["reach"]}
            if pools["reach"] != pools["others"]:
                groups = {", reach tasks": pools["reach"], ", other tasks": pools["others"]}
            for tasks, pool in groups.items():
                _list(f"{name} {split}{tasks}", pool)
    for name, listing in arenas.items():
        _list(name, listing["atoms"])


def _list(title: str, names: tuple[str, ...]) -> None:
    click.secho(f"{title} ({len(names)})", bold=True)
    click.echo(click.wrap_text(" ".join(names), 100, "  ", "  "))
