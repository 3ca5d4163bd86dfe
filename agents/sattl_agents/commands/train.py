"""`sattl train`."""

import shlex
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import click
from click.core import ParameterSource
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

from sattl.cli.arguments import Command, json_option
from sattl.cli.output import note, print_json
from sattl_agents.commands.evaluate import print_results
from sattl_agents.settings.flat import HOMES
from sattl_agents.settings.tables import layered, read_toml

_SECTIONS = {name: group.__doc__ or "" for name, group in HOMES.items()}
_REPEATABLE = ("formula", "atoms", "read_as", "walls")
_ON_RESUMING = {"device", "env", "labeller"}


class _Sectioned(Command):
    """Lists the options by their groups of settings."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for param in self.params:
            title = _SECTIONS.get(param.name or "", _SECTIONS["steps"])
            sections.setdefault(title, []).extend(filter(None, [param.get_help_record(ctx)]))
        for title, rows in sections.items():
            with formatter.section(title):
                formatter.write_dl(rows, col_max=24)


def _setting_options(command: Callable[..., None]) -> Callable[..., None]:
    """A flag for every setting that has a description."""
    for name, group in reversed(HOMES.items()):
        field = group.model_fields[name]
        flag = name.replace("_", "-")
        kind = field.annotation
        while get_origin(kind) not in (None, Literal):
            kind = get_args(kind)[0]
        if field.description:
            command = click.option(
                f"--{flag}/--no-{flag}" if kind is bool else f"--{flag}",
                type=click.Choice(get_args(kind)) if get_args(kind) else _whole if kind is int else kind,
                metavar="N" if kind is int else None,
                multiple=name in _REPEATABLE,
                default=field.default,
                show_default=True,
                help=field.description,
            )(command)
    return command


def _whole(text: str | int) -> int:
    """A whole number from a flag's text, which may be written as 3e6, 3M or 500k."""
    try:
        return int(text)
    except ValueError:
        number = float(str(text).replace("M", "e6").lower().replace("k", "e3"))
    if not number.is_integer():
        raise ValueError(f"{text} is no whole number")
    return int(number)


@click.command(cls=_Sectioned)
@click.option("--out", type=click.Path(path_type=Path), help="The run's folder. By default a new one in runs/.")
@click.option("--resume", type=click.Path(path_type=Path), help="Go on with the run in this folder.")
@click.option("--config", type=click.Path(path_type=Path), help="A TOML file of settings. Flags override it.")
@click.option("--ltl", is_flag=True, help="The formula is LTL, which is read over infinite traces.")
@json_option
@_setting_options
@click.pass_context
def train(
    context: click.Context, out: Path | None, resume: Path | None, config: Path | None, as_json: bool, **flags: Any
) -> None:
    """Train an agent, in our worlds or in your own, then score it.

    The defaults shown are those of minecraft and minigrid, without a preset. The other worlds have their own, in
    docs/following.md, and so has --env, in docs/environments.md.

    \b
    sattl train --minutes 10 --out runs/first
    sattl train --world letters
    sattl train --preset predinet --seed 1
    sattl train --env Taxi-v4 --labeller my_taxi:labeller --formula "F aboard ; F delivered"
    """
    given = {n: value for n, value in flags.items() if context.get_parameter_source(n) is not ParameterSource.DEFAULT}
    if given.pop("ltl", False) and given.setdefault("ltlf", "ltl") != "ltl":
        raise click.UsageError("Give --ltlf or --ltl, not both.")
    if resume and (out or config or given.keys() - _ON_RESUMING):
        raise click.UsageError(
            "--resume takes its settings from the run. Only --device may change, beside --env and --labeller."
        )
    if len(given.get("formula", ())) == 1:
        (given["formula"],) = given["formula"]
    values = layered(read_toml(config) if config else {}, given)

    from sattl_agents.runs.folder import RunFolder
    from sattl_agents.runs.records import read_scores
    from sattl_agents.sources.user_code import UserCode
    from sattl_agents.training import start
    from sattl_agents.training.loop import Stopped

    code = UserCode(values.get("env"), values.get("labeller"), home=config and config.parent)
    folder = RunFolder(resume or start.create_run(out, start.plan(values), code))
    recipe = folder.recipe()
    again = [str(folder.path)]  # the arguments by which a later command finds the run and its code
    for name in ("env", "labeller"):
        if values.get(name):
            again += [f"--{name}", values[name]]
    if start.is_finished(folder):
        note(f"{folder.path} is already finished.")
    else:
        budget = f"{recipe.run.steps:,} steps" if recipe.run.steps else f"{recipe.run.minutes:g} min"
        note(f"Training {recipe.network.net} in {recipe.world.place} for {budget}, into {folder.path}")
        try:
            with _progress() as show:
                start.complete_run(folder, code, given.get("device"), show)
        except Stopped as stop:
            note(f"{stop} Go on with: sattl train --resume {shlex.join(again)}")
            sys.exit(stop.exit_code)
    results = read_scores(folder.results) if folder.results.exists() else []
    if as_json:
        print_json({"run": str(folder.path), "results": results})
    else:
        print_results(results)
        if "split" in recipe.flat():
            note(f"Score it on the test objects with: sattl eval {shlex.join(again)} --split test")
        else:
            note(f"Score it with: sattl eval {shlex.join(again)}")


@contextmanager
def _progress() -> Iterator[Callable[[dict[str, float]], None]]:
    """Gives a function that shows each report: as a bar in a terminal, and otherwise as a line now and then."""
    from sattl_agents.training.loop import describe

    console = Console(stderr=True)
    shown_at = -float("inf")
    columns = (BarColumn(16), TaskProgressColumn(), TimeRemainingColumn(), "{task.description}")
    with Progress(*columns, console=console, disable=not console.is_terminal, speed_estimate_period=600) as bar:
        task = bar.add_task("starting", total=1)

        def show(row: dict[str, float]) -> None:
            nonlocal shown_at
            text = describe(row)
            bar.update(task, completed=row["progress"], description=text)
            if not console.is_terminal and (time.monotonic() - shown_at > 15 or row["progress"] == 1):
                note(f"{row['progress']:4.0%}  {text}")
                shown_at = time.monotonic()

        yield show
