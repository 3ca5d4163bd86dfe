"""`sattl translate`: prints SATTL as LTLf, LTLf in the other dialect, or LTL with its brackets, for Spot."""

import click

from sattl.cli import arguments
from sattl.cli.output import note_renaming, print_json
from sattl.logic.dialects import DIALECTS, format_ltlf, renaming_in
from sattl.logic.ltl import Ltl
from sattl.logic.semantics import Semantics
from sattl.logic.syntax import Formula
from sattl.logic.translation import to_ltlf


@click.command("translate", cls=arguments.Command)
@click.argument("formula")
@arguments.semantics_option
@click.option(
    "--dialect", type=click.Choice(DIALECTS), default="spot", show_default=True, help="The tool to write for."
)
@arguments.ltlf_option
@arguments.max_length_option
@arguments.json_option
def command(formula: str, semantics: Semantics, dialect: str, ltlf: str | None, max_length: int, as_json: bool) -> None:
    """Print a formula as LTLf, for Spot or LTLf2DFA.

    \b
    sattl translate "-lava U +key ; F door" --dialect ltlf2dfa
    """
    tree = arguments.load_either(formula, ltlf)
    if isinstance(tree, Ltl) and dialect != "spot":
        raise click.UsageError("LTLf2DFA reads only finite traces, and LTL is over infinite ones. Leave out --dialect.")
    tree = to_ltlf(tree, semantics) if isinstance(tree, Formula) else tree
    text = format_ltlf(tree, dialect, max_length=max_length)
    renamed = renaming_in(tree, dialect)
    if as_json:
        key = "ltl" if isinstance(tree, Ltl) else "ltlf"
        print_json({key: text, "dialect": dialect, "semantics": None if ltlf else semantics, "renamed": renamed})
    else:
        note_renaming(renamed)
        click.echo(text)
