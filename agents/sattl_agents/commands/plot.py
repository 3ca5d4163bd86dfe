"""`sattl plot`."""

from pathlib import Path

import click

from sattl.cli.arguments import Command
from sattl.cli.output import note
from sattl.files import write_atomically


@click.command(cls=Command)
@click.argument("runs", nargs=-1, required=True, metavar="RUN...")
@click.option(
    "--out", type=click.Path(path_type=Path), default="curves.png", show_default=True, help="PNG, SVG or PDF."
)
def plot(runs: tuple[str, ...], out: Path) -> None:
    """Draw the learning curves of runs, finished or not.

    \b
    sattl plot runs/first runs/second --out curves.svg
    """
    from sattl_agents.plots import encode, learning_curves
    from sattl_agents.runs.folder import find_run
    from sattl_agents.runs.metrics import read_metrics

    curves = {f"{run} ({find_run(run).recipe().network.net})": [read_metrics(find_run(run))] for run in runs}
    write_atomically(out, encode(learning_curves(curves, {}), out))
    note(f"Drew {out}")
