"""`sattl lint`: prints the likely mistakes in a formula, and a trace that satisfies it."""

import sys

import click

from sattl.cli import arguments
from sattl.cli.lines import each_line_option
from sattl.cli.output import note, print_json, steps_of, trace_text
from sattl.display.words import clip
from sattl.logic.languages import LTL
from sattl.logic.semantics import Semantics
from sattl.proofs.lint import lint


@click.command("lint", cls=arguments.Command)
@click.argument("formula")
@arguments.semantics_option
@arguments.exclusive_option
@arguments.ltlf_option
@arguments.max_states_option
@click.option("--max-parts", type=click.IntRange(0), default=200, show_default=True, help="Parts to try taking out.")
@arguments.json_option
@each_line_option
def command(
    formula: str,
    semantics: Semantics,
    exclusive: bool,
    ltlf: str | None,
    max_states: int,
    max_parts: int,
    as_json: bool,
) -> None:
    """Look for mistakes in a formula. Exits 1 if it finds any.

    \b
    sattl lint "F a || -b U a" --exclusive
    """
    tree = arguments.load_either(formula, ltlf)
    report = lint(tree, semantics, exclusive, max_states, max_parts)
    if as_json:
        findings = [finding._asdict() for finding in report.findings]
        print_json({"findings": findings, "witness": steps_of(report.witness), "complete": report.complete})
    else:
        click.echo(
            "\n".join(f"{kind}: {clip(message, 400)}" for kind, message in report.findings) or "No problems found."
        )
        if report.witness:
            kind = "A trace" if ltlf == LTL else "A shortest trace"
            click.echo(f"{kind} that satisfies it: {trace_text(report.witness)}")
    if not report.complete:
        note(f"Only {max_parts:,} parts were tried. Raise the limit with --max-parts.")
    sys.exit(bool(report.findings))
