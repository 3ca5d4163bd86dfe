"""`sattl objects`."""

from collections.abc import Iterator
from typing import Any

import click

from sattl.cli.arguments import Command, json_option
from sattl.cli.output import print_json
from sattl_envs.worlds import WORLDS, find_world


@click.command(cls=Command)
@click.argument("world", required=False)
@json_option
def objects(world: str | None, as_json: bool) -> None:
    """List the names that formulas can use in each world, or in WORLD."""
    listings = {name: find_world(name).atoms_by_use() for name in ([world] if world else WORLDS)}
    if as_json:
        print_json(listings)
        return
    for name, listing in listings.items():
        for title, names in _lists(name, listing):
            click.secho(f"{title} ({len(names)})", bold=True)
            click.echo(click.wrap_text(" ".join(names), 100, "  ", "  "))


def _lists(title: str, listing: dict[str, Any]) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each list of names under its title. Where all the uses have the same names, one list stands for them."""
    first, *others = listing.values()
    if isinstance(first, dict):
        for split, uses in listing.items():
            yield from _lists(f"{title} {split}", uses)
    elif all(names == first for names in others):
        yield title, first
    else:
        for use, names in listing.items():
            yield f"{title}, {use.removesuffix('s')} tasks", names
