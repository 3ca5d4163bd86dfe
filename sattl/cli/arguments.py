"""Arguments and options that commands share."""

import difflib
import functools
import logging
import re
import warnings
from collections.abc import Callable
from itertools import takewhile
from typing import TYPE_CHECKING, Any

import click

from sattl.errors import SattlError
from sattl.files import read_text
from sattl.limits import MAX_LENGTH, MAX_STATES
from sattl.logic.dialects import DIALECTS
from sattl.logic.languages import LTL, AnyFormula, parse_in
from sattl.logic.parser import parse
from sattl.logic.semantics import DEFAULT_SEMANTICS, READINGS
from sattl.logic.syntax import Formula

if TYPE_CHECKING:
    from sattl.machines.graphs.reward_machine import MissingEdge, RewardMachine


class Line(str):
    """A formula from a file, which is not to be taken for the name of another."""


class Command(click.Command):
    """A command whose arguments may begin with `-`, as `-lava U key` does. A misspelt `--option` is still an error."""

    ignore_unknown_options = True

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for param in self.params:
            if isinstance(param.type, click.types.IntParamType):
                param.metavar = "N"

    def get_help_option_names(self, ctx: click.Context) -> list[str]:
        return ["--help"]  # as an option, -h would swallow the start of `-hazard U goal`

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        known = [name for param in self.get_params(ctx) for name in param.opts + param.secondary_opts]
        for argument in takewhile(lambda argument: argument != "--", args):
            if re.fullmatch(r"--\w[\w-]*(=.*)?", argument) and (name := argument.partition("=")[0]) not in known:
                raise click.NoSuchOption(name, possibilities=difflib.get_close_matches(name, known, n=1), ctx=ctx)
        return super().parse_args(ctx, ["--help" if argument == "-h" else argument for argument in args])

    def invoke(self, ctx: click.Context) -> Any:
        """Run the command, with the library's log and its warnings as plain lines on standard error."""
        log = logging.getLogger("sattl")
        log.handlers = [logging.StreamHandler()]
        log.setLevel(logging.INFO)
        ctx.call_on_close(log.handlers.clear)
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: log.warning("Warning: %s", message)
            return super().invoke(ctx)


def ltlf_option(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command `--ltlf` and `--ltl`. Its argument `ltlf` is then the text's language, as `parse_in` takes it."""

    @click.option("--ltlf", type=click.Choice(DIALECTS), help="The text is LTLf in this dialect, not SATTL.")
    @click.option("--ltl", is_flag=True, help="The text is LTL, which is read over infinite traces.")
    @functools.wraps(command)
    def with_language(*args: Any, ltlf: str | None, ltl: bool, **options: Any) -> None:
        if ltlf and ltl:
            raise click.UsageError("Give --ltlf or --ltl, not both.")
        command(*args, ltlf=LTL if ltl else ltlf, **options)

    return with_language


json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
semantics_option = click.option(
    "--semantics", type=click.Choice(READINGS), default=DEFAULT_SEMANTICS, show_default=True, help="The reading of ';'."
)
exclusive_option = click.option(
    "--exclusive", is_flag=True, help="Assume that at most one atom holds per step, as in a gridworld."
)
reward_machine_option = click.option("--reward-machine", is_flag=True, help="FORMULA names a reward machine's file.")
missing_edge_option = click.option(
    "--missing-edge",
    type=click.Choice(["fail", "stay"]),
    help="What a reward machine does at a label that no edge matches. By default it fails.",
)
finish_option = click.option(
    "--finish",
    type=click.Choice(["auto", "first", "end"]),
    default="auto",
    help="LTLf's rewards: finish at the first step that satisfies it, or judge at the end. By default, as fits.",
)
max_states_option = click.option(
    "--max-states", type=click.IntRange(1), default=MAX_STATES, show_default=True, help="Refuse a larger automaton."
)
max_length_option = click.option(
    "--max-length", type=click.IntRange(1), default=MAX_LENGTH, show_default=True, help="Refuse a longer text."
)


def load_formula(argument: str) -> Formula:
    """The SATTL formula that an argument gives. See `formula_text`."""
    return parse(formula_text(argument))


def load_either(argument: str, language: str | None) -> AnyFormula:
    """The formula that an argument gives, in the language that `ltlf_option` names."""
    return parse_in(formula_text(argument), language)


def load_task(
    argument: str, language: str | None, reward_machine: bool, to_run: bool, missing_edge: "MissingEdge | None" = None
) -> "AnyFormula | RewardMachine":
    """The formula or the reward machine that an argument gives.

    Args:
        argument: a formula as `formula_text` takes it, or a reward machine's file.
        language: what `--ltlf` or `--ltl` says.
        reward_machine: the value of `--reward-machine`.
        to_run: refuse rewards that read the environment, which a command can draw and write, but not compute.
        missing_edge: the value of `--missing-edge`.
    """
    if not reward_machine:
        if missing_edge:
            raise click.UsageError("--missing-edge is for reward machines. Add --reward-machine, or leave it out.")
        return load_either(argument, language)
    if language:
        raise click.UsageError(f"Give --{LTL if language == LTL else 'ltlf'} or --reward-machine, not both.")
    from sattl.formats.reward_machine import parse_reward_machine

    path = argument.removeprefix("@")
    return parse_reward_machine(read_text(path), path, {} if to_run else None, missing_edge)


def formula_text(argument: str) -> str:
    """The argument itself, the file that `@FILE` names, or standard input for `-`."""
    if isinstance(argument, Line):
        return str(argument)
    if argument == "-" or argument.startswith("@"):
        return read_text(argument.removeprefix("@"))
    if re.search("[\ud800-\udfff]", argument):
        raise SattlError("the formula is not valid text in this terminal's encoding. Pass it as @FILE, in UTF-8.")
    return argument


def require_one_stdin(*inputs: str) -> None:
    """Raise if more than one of a command's inputs is `-`."""
    if inputs.count("-") > 1:
        raise click.UsageError("Standard input can be read only once. Put one of the inputs in a file.")
