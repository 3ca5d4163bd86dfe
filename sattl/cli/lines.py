"""`--each-line`: runs a command once for each formula of a file."""

import functools
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from sattl.cli.arguments import Line, formula_text
from sattl.cli.output import JSON_HEADING, note, print_json
from sattl.display.words import clip
from sattl.errors import ParseError, SattlError

OPEN = 3  # the exit code that says neither yes nor no
_BY_GRAVITY = (0, OPEN, 1, 2)


def each_line_option(command: Callable[..., None]) -> Callable[..., None]:
    """Give `--each-line` to a command whose argument is `formula`. It exits with the gravest of the lines' codes."""

    @click.option(
        "--each-line", is_flag=True, help="FORMULA, as @FILE or -, has one to a line. # begins a comment line."
    )
    @functools.wraps(command)
    def repeated(formula: str, each_line: bool, **options: Any) -> None:
        if not each_line:
            return command(formula, **options)
        _require_repeatable(options)
        numbered = enumerate(formula_text(formula).split("\n"), 1)
        lines = [(number, Line(text)) for number, text in numbered if text.strip()[:1] not in ("", "#")]
        if not lines:
            raise SattlError(f"{formula} has no formula. Write one to a line.")
        sys.exit(max((_run(command, number, line, options) for number, line in lines), key=_BY_GRAVITY.index))

    return repeated


def _run(command: Callable[..., None], number: int, line: Line, options: dict[str, Any]) -> int:
    """Run the command on one line, and give its exit code.

    Text gets the line as a heading, JSON gets its number and text as keys, and a file gets its number in its name.
    """
    if out := options.get("out"):
        options = options | {"out": out.with_stem(f"{out.stem}-{number}")}
    is_compile = "out" in options  # its standard output is an automaton, in JSON by default
    is_json = options["as_json"] or (is_compile and options["kind"] in (None, "json") and not out)
    click.get_current_context().meta[JSON_HEADING] = {"line": number, "text": line.strip()}
    if not is_json:
        printable = "".join(letter if letter.isprintable() else " " for letter in clip(line.strip()))
        click.secho(f"Line {number}: {printable}", bold=True, err=is_compile)
    try:
        command(line, **options)
    except SystemExit as ending:
        return int(ending.code or 0)
    except SattlError as error:
        if isinstance(error, ParseError):
            error.line = number
        note(f"Error: {error}" if isinstance(error, ParseError) else f"Error: line {number}: {error}")
        if is_json:
            print_json({"error": str(error)})
        return 2
    return 0


def _require_repeatable(options: dict[str, Any]) -> None:
    """Raise if the command's other inputs cannot be used once for each line."""
    if options.get("reward_machine"):
        raise click.UsageError("A reward machine takes several lines. Leave out --each-line.")
    for name in options.get("files", ()):
        if name == "-" or Path(name).is_fifo() or Path(name).is_char_device():
            raise click.UsageError(f"--each-line reads the traces once for each formula, so save {name} as a file.")
