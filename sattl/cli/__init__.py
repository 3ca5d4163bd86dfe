"""The `sattl` command. A command's module is loaded only when that command runs."""

import os
import sys
from importlib import import_module
from typing import Any

import click

from sattl.errors import SattlError, suggestion

_OWN = ("parse", "translate", "check", "compile", "verify", "equiv", "lint", "bench")
_EXTRAS = {
    "train": ("torch", "pydantic", "safetensors", "filelock", "tensorboard", "matplotlib"),
    "study": ("submitit", "statsmodels", "scipy", "pandas", "jinja2"),
}


class _Commands(click.Group):
    """Ours, then those that other packages declare as entry points in the group `sattl.commands`."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*_OWN, *_contributed()]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name in _OWN:
            return import_module(f"sattl.cli.{cmd_name}").command
        if cmd_name not in _contributed():
            raise click.UsageError(
                f"No such command {cmd_name!r}. {suggestion(cmd_name, self.list_commands(ctx))}", ctx
            )
        return _contributed()[cmd_name].load()

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in (("Formulas", _OWN), ("Worlds and agents", _contributed())):
            with formatter.section(title):
                formatter.write_dl([(name.ljust(9), self._summary(ctx, name, formatter.width - 13)) for name in names])

    def _summary(self, ctx: click.Context, name: str, width: int) -> str:
        try:
            return self.get_command(ctx, name).get_short_help_str(width)
        except ModuleNotFoundError as error:
            return f"(needs the extra '{_extra_for(error)}')"

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except SattlError as error:
            message = str(error)
        except ModuleNotFoundError as error:
            extra = _extra_for(error)
            message = f"this needs the extra '{extra}'. In a clone of sattl, run: pip install \".[{extra}]\""
        except MemoryError:
            message = "out of memory. Use smaller sizes or limits."
        except KeyboardInterrupt:
            sys.exit(130)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(141)
        click.echo(f"Error: {message}", err=True)
        sys.exit(2)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="sattl")
def main() -> None:
    """Temporal-logic instructions for reinforcement-learning agents.

    A FORMULA is text, @FILE, or - for standard input. Exit 0 means yes, 1 means no, and 2 means bad input.

    \b
    sattl check "-lava U +key ; F door" --trace "{} {key} {door}"
    sattl run minecraft "-lava U +axe ; F sword" --gif out.gif
    """
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")


def _contributed() -> dict[str, Any]:
    from importlib.metadata import entry_points

    return {entry.name: entry for entry in entry_points(group="sattl.commands")}


def _extra_for(error: ModuleNotFoundError) -> str:
    for extra, modules in _EXTRAS.items():
        if (error.name or "").partition(".")[0] in modules:
            return extra
    raise error
