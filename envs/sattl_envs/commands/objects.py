"""`sattl objects`."""

import click

from sattl.cli.arguments import Command, json_option
from sattl.cli.output import print_json
from sattl_envs.worlds import WORLDS, find_world
from sattl_envs.worlds.world import Family


@click.command(cls=Command)
@click.argument("world", required=False)
@json_option
def objects(world: str | None, as_json: bool) -> None:
    """List each world's objects, by split.

    WORLD is minecraft or minigrid.
    """
    listing = {
        found.name: {
            split: {"reach": found.pool(split, Family.REACH), "others": found.pool(split, Family.AVOID)}
            for split in found.splits
        }
        for found in ([find_world(world)] if world else WORLDS.values())
    }
    if as_json:
        print_json(listing)
        return
    for name, splits in listing.items():
        for split, pools in splits.items():
            groups = {"": pools["reach"]}
            if pools["reach"] != pools["others"]:
                groups = {", reach tasks": pools["reach"], ", other tasks": pools["others"]}
            for tasks, pool in groups.items():
                click.secho(f"{name} {split}{tasks} ({len(pool)})", bold=True)
                click.echo(click.wrap_text(" ".join(pool), 100, "  ", "  "))
