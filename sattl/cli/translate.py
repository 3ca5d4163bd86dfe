"""`sattl translate`: prints SATTL as LTLf, or LTLf in the other dialect."""

import click

from sattl.cli import arguments
from sattl.cli.output import note_renaming, print_json
from sattl.logic.dialects import DIALECTS, format_ltlf, renaming_in
from sattl.logic.ltlf import Ltlf
from sattl.logic.semantics import Semantics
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
    tree = tree if isinstance(tree, Ltlf) else to_ltlf(tree, semantics)
    text = format_ltlf(tree, dialect, max_length=max_length)
    renamed = renaming_in(tree, dialect)
    if as_json:
        print_json({"ltlf": text, "dialect": dialect, "semantics": None if ltlf else semantics, "renamed": renamed})
    else:
        note_renaming(renamed)
        click.echo(text)
