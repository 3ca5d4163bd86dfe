"""The `sattl` command. A command's module is loaded only when that command runs."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

import click

from sattl.cli.failures import missing_extra, reporting_failures
from sattl.errors import suggestion

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

_OWN = ("parse", "translate", "check", "compile", "verify", "equiv", "lint", "solve", "bench")


class _Commands(click.Group):
    """The commands of this package, and then those that others declare as entry points in `sattl.commands`."""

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
        """A command's line in the help, or which extra it needs if it cannot be loaded."""
        try:
            return self.get_command(ctx, name).get_short_help_str(width)
        except ModuleNotFoundError as error:
            if not missing_extra(error):
                raise
            return f"(needs the extra '{missing_extra(error)}')"

    def main(self, *args: Any, **kwargs: Any) -> Any:
        # On Windows, Click would take the `~` and the `*` of a formula for parts of a path.
        kwargs.setdefault("windows_expand_args", False)
        with reporting_failures():
            return super().main(*args, **kwargs)

    # Click's own `main` would turn Ctrl-C or a closed pipe in these two into exit 1, which means "no" here.

    def make_context(self, *args: Any, **kwargs: Any) -> click.Context:
        with reporting_failures():
            return super().make_context(*args, **kwargs)

    def invoke(self, ctx: click.Context) -> Any:
        with reporting_failures():
            return super().invoke(ctx)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="sattl")
def main() -> None:
    """Temporal-logic instructions for reinforcement-learning agents.

    A FORMULA is text, @FILE, or - for standard input. Exit 0 means yes, 1 means no, and 2 means an error.

    \b
    sattl check "-lava U +key ; F door" --trace "{} {key} {door}"
    sattl run minecraft "-lava U +axe ; F sword" --gif out.gif
    """
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")


def _contributed() -> dict[str, "EntryPoint"]:
    """The commands that other packages declare, by name."""
    from importlib.metadata import entry_points  # slow to import, and this package's commands do not need it

    return {entry.name: entry for entry in entry_points(group="sattl.commands")}
