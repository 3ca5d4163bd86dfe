"""Results go to standard output, never wrapped; notes go to standard error."""

import json
from collections.abc import Iterable, Sequence

import click

from sattl.logic.endings import excused_tasks
from sattl.logic.ltlf import Ltlf
from sattl.logic.syntax import Formula

JSON_HEADING = "sattl.heading"  # in click's context: keys to put first in each result


def note(text: str) -> None:
    click.echo(text, err=True)


def print_json(value: object) -> None:
    heading = click.get_current_context().meta.get(JSON_HEADING)
    click.echo(json.dumps(heading | value if heading else value))


def print_fields(fields: dict[str, object]) -> None:
    width = max(map(len, fields)) + 1
    for name, value in fields.items():
        click.echo(f"{click.style(f'{name}:'.ljust(width), bold=True)} {value}")


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]], left: int = 1) -> None:
    """The first `left` columns are aligned left, and the rest right."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0), pad_edge=False)
    for index, title in enumerate(header):
        table.add_column(Text(title), justify="left" if index < left else "right")
    for row in rows:
        table.add_row(*map(Text, row))
    wide, screen = Console(width=1000), Console()
    if screen.is_terminal and wide.measure(table).maximum > screen.width:
        table.padding = (0, 0, 0, 0)
    with wide.capture() as drawn:  # rich itself would exit 1 on a closed pipe
        wide.print(table)
    click.echo(drawn.get(), nl=False)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def clip(text: str, length: int = 200) -> str:
    return text if len(text) <= length else text[: length - 3] + "..."


def last_step_notes(formula: Formula | Ltlf) -> list[str]:
    """Says where SATTL's `end` asks less than a reader may think."""
    return [
        f"'{clip(str(task))}' asks nothing of the last step: a trace may end by breaking its safety condition. "
        "The wrappers count that as a violation, as LTLf's G does."
        for task in (excused_tasks(formula) if isinstance(formula, Formula) else [])[:3]
    ]


def note_renaming(renamed: dict[str, str]) -> None:
    if renamed:
        note(f"Renamed the atoms that this format cannot hold: {json.dumps(renamed, ensure_ascii=False)}")


def steps_of(trace: Iterable[Iterable[str]] | None) -> list[list[str]] | None:
    """A trace as JSON holds it."""
    return None if trace is None else [sorted(step) for step in trace]
