"""`sattl check`."""

import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import click

from sattl.cli import arguments
from sattl.cli.explanation import explain, remarks, verdict
from sattl.cli.lines import each_line_option
from sattl.cli.output import count, note, print_json
from sattl.errors import SattlError, TraceError, shown
from sattl.logic.semantics import Semantics
from sattl.logic.syntax import Formula
from sattl.machines.rules import Finish
from sattl.traces.catalogue import checks_of
from sattl.traces.checking import Check, Result, check_traces
from sattl.traces.columns import Options
from sattl.traces.items import Item
from sattl.traces.names import Names
from sattl.traces.reading import FORMATS, read_file
from sattl.traces.text import read_text_trace

Reader = Callable[[Names], Iterable[Item]]


@click.command("check", cls=arguments.Command)
@click.argument("formula")
@click.argument("files", nargs=-1, metavar="[FILE]...")
@click.option("--trace", "inline", multiple=True, help='A trace such as "{a} {} {b, c}". Repeatable.')
@arguments.semantics_option
@click.option("--format", "kind", type=click.Choice(FORMATS), help="By default, by each file's suffix or content.")
@click.option("--column", "events", help="The column or key that names each step's events.")
@click.option("--episode", multiple=True, help="One that tells traces apart, or '' for none. Repeatable.")
@click.option("--done", multiple=True, help="One that is true at a trace's last step, or '' for none. Repeatable.")
@click.option("--time", help="One whose numbers or dates must not go back, or '' for none.")
@click.option("--cells", type=click.Choice(["name", "list"]), help="What a cell of events holds. By default, as fits.")
@click.option("--summary", is_flag=True, help="Print the verdicts without explanations.")
@click.option("--max-events", type=click.IntRange(0), default=20, show_default=True, help="Events explained per trace.")
@arguments.ltlf_option
@arguments.reward_machine_option
@arguments.finish_option
@arguments.max_states_option
@arguments.json_option
@each_line_option
def command(
    formula: str,
    files: tuple[str, ...],
    inline: tuple[str, ...],
    semantics: Semantics,
    kind: str | None,
    summary: bool,
    max_events: int,
    ltlf: str | None,
    reward_machine: bool,
    finish: Finish,
    max_states: int,
    as_json: bool,
    **columns: Any,
) -> None:
    """Say whether traces satisfy a formula, and why.

    A FILE is text, JSON, JSON Lines, CSV or TSV, or - for standard input. Exits 0 if every trace satisfies
    the formula, 1 if one does not, and 2 if a file cannot be read.

    \b
    sattl check "-lava U +key ; F door" --trace "{} {key} {door}"
    """
    if not files and not inline:
        raise click.UsageError('There is no trace to check. Name a file, or pass --trace "{a} {} {b}".')
    arguments.require_one_stdin(formula, *files)
    tree = arguments.load_task(formula, ltlf, reward_machine, to_run=True)
    new_check, is_sattl = checks_of(tree, semantics, ltlf, finish, max_states, max_events), isinstance(tree, Formula)
    sources: list[tuple[str, Reader]] = [
        *((f"trace {n}" if len(inline) > 1 else "trace", partial(_read_inline, t)) for n, t in enumerate(inline, 1)),
        *((path, partial(read_file, path, kind=kind, options=Options(**columns))) for path in files),
    ]
    results, errors = [], []
    totals = dict.fromkeys(["traces", "satisfied", *["finished", "finished_without_violation"] * is_sattl], 0)
    for source, reader in sources:
        try:
            for result, name in _check_source(source, reader, Names(tree.atoms), new_check):
                totals = {key: total + result.get(key, 1) for key, total in totals.items()}
                if as_json:
                    results.append(result | {"name": name})
                else:
                    click.echo("\n".join([verdict(result, semantics), *([] if summary else explain(result))]))
                for remark in remarks(result):
                    note(remark)
        except SattlError as error:
            errors.append(f"{source}: {error}" if isinstance(error, TraceError) else str(error))
            note(f"Error: {errors[-1]}")

    satisfied = not errors and totals["satisfied"] == totals["traces"]
    if as_json:
        reading = semantics if is_sattl else None
        print_json(
            {"satisfied": satisfied, "semantics": reading, "summary": totals, "traces": results, "errors": errors}
        )
    elif totals["traces"] > 1:
        counts = (f"{number:,} {key.replace('_', ' ')}" for key, number in totals.items() if key != "traces")
        click.echo(f"{count(totals['traces'], 'trace')}: {', '.join(counts)}")
    sys.exit(2 if errors else not satisfied)


def _read_inline(text: str, names: Names) -> Iterator[Item]:
    items = list(read_text_trace(text.splitlines(), names))
    if "{" not in text and len(items) == 1 and isinstance(items[0], frozenset) and len(items[0]) > 1:
        raise TraceError(f"{text!r} could be one step or several. Put each step in braces, as in {{a}} {{b, c}}.")
    return iter(items)


def _check_source(
    source: str, reader: Reader, names: Names, new_check: Callable[[], Check]
) -> Iterator[tuple[Result, str]]:
    """Each result, under its name for the terminal, and that name as the file has it."""
    source_shown = source if source.isprintable() else shown(source)
    for result in check_traces(reader(names), new_check):
        plain = ", ".join([source, *map(" ".join, result["name"])])
        result["name"] = ", ".join([source_shown, *(" ".join(map(shown, part)) for part in result["name"])])
        if not result["steps"]:
            note(f"Warning: {result['name']} has no steps, and the empty trace satisfies nothing.")
        if blanks := result["skipped_blanks"]:
            note(
                f"Warning: {result['name']}: skipped {count(blanks, 'blank line')}, which leaves the verdict "
                "as it is. Write {} for a step with no atoms."
            )
        yield result, plain
    for warning in names.warnings():
        note(f"Warning: {source}: {warning}")
