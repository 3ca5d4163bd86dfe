"""`sattl check`."""

import pickle
import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from tempfile import SpooledTemporaryFile
from typing import IO, Any

import click

from sattl.cli import arguments
from sattl.cli.explanation import explain, remarks, verdict
from sattl.cli.lines import OPEN, each_line_option
from sattl.cli.output import note, print_json
from sattl.display.words import clip, count
from sattl.errors import SattlError, TraceError, shown
from sattl.logic.labels import Label
from sattl.logic.languages import LTL
from sattl.logic.semantics import Semantics
from sattl.logic.syntax import Formula
from sattl.machines.graphs.reward_machine import MissingEdge
from sattl.machines.rules import Finish
from sattl.traces.atoms import Atoms, parse_steps
from sattl.traces.catalogue import checks_of
from sattl.traces.checking import Result, check_traces
from sattl.traces.columns import Options
from sattl.traces.items import Item
from sattl.traces.reading import Reader, read_file
from sattl.traces.sources.detection import FORMATS
from sattl.traces.sources.text import text_source

_HELD_IN_MEMORY = 1 << 20  # bytes of results; more wait on disk
_ROLES = {
    "atoms": "atoms from",
    "events": "events from",
    "episodes": "traces by",
    "ends": "traces ended by",
    "time": "time from",
}


@click.command("check", cls=arguments.Command)
@click.argument("formula")
@click.argument("files", nargs=-1, metavar="[FILE]...")
@click.option("--trace", "inline", multiple=True, help='A trace such as "{a} {} {b, c}". Repeatable.')
@click.option("--cycle", help="With --ltl: the steps that follow each trace again and again, for ever.")
@arguments.semantics_option
@click.option("--format", "kind", type=click.Choice(FORMATS), help="By default, by each file's suffix or content.")
@click.option("--column", "events", multiple=True, help="A column or key that names each step's events. Repeatable.")
@click.option("--episode", multiple=True, help="One that tells traces apart, or '' for none. Repeatable.")
@click.option("--done", multiple=True, help="One that is true at a trace's last step, or '' for none. Repeatable.")
@click.option("--time", help="One whose numbers or dates must not go back, or '' for none.")
@click.option("--ignore", multiple=True, help="One that says nothing of atoms or traces. Repeatable.")
@click.option("--absent", multiple=True, help="An atom that the file does not record, and so is false. Repeatable.")
@click.option("--cells", type=click.Choice(["name", "list"]), help="What a cell of events holds. By default, as fits.")
@click.option("--summary", is_flag=True, help="Print the verdicts without explanations.")
@click.option("--max-events", type=click.IntRange(0), default=20, show_default=True, help="Events explained per trace.")
@arguments.ltlf_option
@arguments.reward_machine_option
@arguments.missing_edge_option
@arguments.finish_option
@arguments.max_states_option
@arguments.json_option
@each_line_option
def command(
    formula: str,
    files: tuple[str, ...],
    inline: tuple[str, ...],
    cycle: str | None,
    semantics: Semantics,
    kind: str | None,
    time: str | None,
    summary: bool,
    max_events: int,
    ltlf: str | None,
    reward_machine: bool,
    missing_edge: MissingEdge | None,
    finish: Finish,
    max_states: int,
    as_json: bool,
    **columns: Any,
) -> None:
    """Say whether traces satisfy a formula, and why.

    A FILE is text, JSON, JSON Lines, CSV, TSV, Parquet or XES, gzipped or not, or - for standard input. Exits 0
    if every trace satisfies the formula, 1 if one does not, and 2 if a file cannot be read. Under --ltl, a trace
    with no --cycle may leave the formula open, and if none violates it, that exits 3.

    \b
    sattl check "-lava U +key ; F door" --trace "{} {key} {door}"
    sattl check --ltl "GF a & G !c" --trace "{b}" --cycle "{a} {}"
    """
    if cycle is not None and ltlf != LTL:
        raise click.UsageError("A cycle makes the trace infinite, which only LTL is read over. Add --ltl.")
    if cycle is not None and not files and not inline:
        inline = ("",)
    if not files and not inline:
        raise click.UsageError('There is no trace to check. Name a file, or pass --trace "{a} {} {b}".')
    arguments.require_one_stdin(formula, *files)
    tree = arguments.load_task(formula, ltlf, reward_machine, to_run=True, missing_edge=missing_edge)
    repeated = [] if cycle is None else _read_cycle(cycle, tree.atoms)
    new_check = checks_of(tree, semantics, ltlf, finish, max_states, max_events, repeated)
    is_sattl = isinstance(tree, Formula)
    options = Options(time=() if time is None else (time,), **columns)
    sources: list[tuple[str, str | None]] = [
        *((f"trace {number}" if len(inline) > 1 else "trace", text) for number, text in enumerate(inline, 1)),
        *((path, None) for path in files),
    ]
    counted = ["traces", "satisfied", *(["finished", "finished_without_violation"] if is_sattl else [])]
    counted += ["violated", "open"] if ltlf == LTL else []
    totals = dict.fromkeys(counted, 0)
    results, accounts, errors = [], [], []
    store = click.get_current_context().with_resource(SpooledTemporaryFile(_HELD_IN_MEMORY))  # noqa: SIM115
    for source, text in sources:
        atoms = Atoms(tree.atoms, options.absent, are_names_whole=options.cells == "name")
        reader = Reader(atoms, options if text is None else Options())
        try:
            with read_file(source, kind, reader) if text is None else nullcontext(_read_inline(text, reader)) as items:
                checked = _held_back(check_traces(items, new_check, atoms.named), store)
        except SattlError as error:
            errors.append(f"{_printable(source)}: {error}" if isinstance(error, TraceError) else str(error))
            note(f"Error: {errors[-1]}")
            continue
        if text is None:
            accounts.append(_account(source, reader))
            if not as_json:
                note(_describe(accounts[-1]))
        for result in checked:
            totals = {key: total + bool(result.get(key, 1)) for key, total in totals.items()}
            if as_json:
                results.append(result | {"name": ", ".join([source, *map(" ".join, result["name"])])})
            _print(result, source, None if as_json else semantics, summary)

    satisfied = not errors and totals["satisfied"] == totals["traces"]
    if as_json:
        overall = {"satisfied": satisfied, "semantics": semantics if is_sattl else None, "summary": totals}
        print_json(overall | {"traces": results, "files": accounts, "errors": errors})
    elif totals["traces"] > 1:
        counts = (f"{number:,} {key.replace('_', ' ')}" for key, number in totals.items() if key != "traces")
        click.echo(f"{count(totals['traces'], 'trace')}: {', '.join(counts)}")
    is_open = totals.get("open") and not totals["violated"]
    sys.exit(2 if errors else 0 if satisfied else OPEN if is_open else 1)


def _read_cycle(text: str, names: tuple[str, ...]) -> list[Label]:
    reader = Reader(Atoms(names, (), are_names_whole=False), Options())
    steps = [item for item in _read_inline(text, reader) if isinstance(item, frozenset)]
    if not steps:
        raise click.UsageError('A cycle needs a step, as in --cycle "{}".')
    return steps


def _read_inline(text: str, reader: Reader) -> Iterator[Item]:
    steps = [step for line in text.splitlines() for step in parse_steps(line, reader.atoms)]
    if "{" not in text and len(steps) == 1 and len(steps[0]) > 1:
        raise TraceError(f"{text!r} could be one step or several. Put each step in braces, as in {{a}} {{b, c}}.")
    return reader.read(text_source(text.splitlines(), reader.atoms))


def _held_back(results: Iterable[Result], store: IO[bytes]) -> Iterator[Result]:
    """The same results, once the last is in `store`: any row of a file may show that those before it were misread."""
    store.seek(0)
    total = 0
    for result in results:
        pickle.dump(result, store)
        total += 1
    store.seek(0)
    return (pickle.load(store) for _ in range(total))


def _account(source: str, reader: Reader) -> dict[str, Any]:
    """The columns that gave a file's atoms and traces, and the atoms that never held."""
    found: dict[str, dict[str, None]] = {role: {} for role in _ROLES}
    for labeller in reader.labellers.values():
        keys = labeller.columns
        roles = [sorted(labeller.bound), labeller.events, keys.episode, keys.ends, keys.clock]
        for columns, places in zip(found.values(), roles, strict=True):
            columns |= dict.fromkeys(labeller.header.names[index] for index in places)
    never_held = sorted(reader.atoms.all - reader.atoms.held - reader.atoms.named)
    has_cases = not found["episodes"] and any(header.is_in_case for header in reader.labellers)
    listed = {role: list(names) for role, names in found.items()}
    return {"name": source, "columns": listed, "has_cases": has_cases, "never_held": never_held}


def _describe(account: dict[str, Any]) -> str:
    """How a file was read, from its `_account`, in a line or two."""
    columns = account["columns"]
    parts = [f"{phrase} {_listed(columns[role])}" for role, phrase in _ROLES.items() if columns[role]]
    if not any(columns.values()):
        parts.append("each step lists its atoms")
    elif account["has_cases"]:
        parts.append("traces as the log has them")
    elif not columns["episodes"] and not columns["ends"]:
        parts.append("no column tells traces apart")
    never = f"\nNever held: {_listed(account['never_held'])}." if account["never_held"] else ""
    return f"Read {_printable(account['name'])}: {'; '.join(parts)}.{never}"


def _print(result: Result, source: str, semantics: Semantics | None, summary: bool) -> None:
    """A trace's verdict under `semantics`, unless that is None, and the notes on it."""
    result["name"] = ", ".join([_printable(source), *(" ".join(map(shown, part)) for part in result["name"])])
    if not result["steps"] and "open" not in result:
        note(f"Warning: {result['name']} has no steps, and the empty trace satisfies nothing.")
    if semantics:
        click.echo("\n".join([verdict(result, semantics), *([] if summary else explain(result))]))
    for remark in remarks(result):
        note(remark)


def _listed(names: list[str]) -> str:
    return clip(", ".join(map(shown, names)))


def _printable(source: str) -> str:
    return source if source.isprintable() else shown(source)
