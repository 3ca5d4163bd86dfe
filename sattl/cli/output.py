"""Results go to standard output, never wrapped; notes go to standard error."""

import json
from collections.abc import Sequence

import click

from sattl.logic.labels import Trace, format_trace
from sattl.logic.ltl import Lasso

JSON_HEADING = "sattl.heading"  # in click's context: keys to put first in each result


def note(text: str) -> None:
    """Print something that is not the result."""
    click.echo(text, err=True)


def print_json(value: object) -> None:
    """Print a result as one line of JSON, after any keys that `--each-line` has put under `JSON_HEADING`."""
    heading = click.get_current_context().meta.get(JSON_HEADING)
    click.echo(json.dumps(heading | value if heading else value))


def print_fields(fields: dict[str, object]) -> None:
    """Print a line `name: value` for each field, with the values aligned."""
    width = max(map(len, fields)) + 1
    for name, value in fields.items():
        click.echo(f"{click.style(f'{name}:'.ljust(width), bold=True)} {value}")


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]], left: int = 1) -> None:
    """Print a table of plain text, with the first `left` columns aligned left, and the rest right."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0), pad_edge=False)
    for index, title in enumerate(header):
        table.add_column(Text(title), justify="left" if index < left else "right")
    for row in rows:
        table.add_row(*map(Text, row))
    wide = Console(width=1000)  # so that no cell is wrapped
    screen = Console()
    if screen.is_terminal and wide.measure(table).maximum > screen.width:
        table.padding = (0, 0, 0, 0)
    with wide.capture() as drawn:  # rich itself would exit 1 on a closed pipe
        wide.print(table)
    click.echo(drawn.get(), nl=False)


def note_renaming(renamed: dict[str, str]) -> None:
    """Say which atoms an export had to rename, if any. `renamed` has the new names by the old."""
    if renamed:
        note(f"Renamed the atoms that this format cannot hold: {json.dumps(renamed, ensure_ascii=False)}")


def steps_of(trace: Trace | Lasso | None) -> object:
    """A trace as JSON holds it. An infinite one has a `prefix` and a `cycle`."""
    if isinstance(trace, Lasso):
        return {name: steps_of(steps) for name, steps in trace._asdict().items()}
    return None if trace is None else [sorted(step) for step in trace]


def trace_text(trace: Trace | Lasso) -> str:
    """A trace for people."""
    return str(trace) if isinstance(trace, Lasso) else format_trace(trace)
