"""`sattl bench`: measures the speed of the symbolic module, the worlds and training."""

from collections.abc import Iterator
from importlib.metadata import entry_points

import click

from sattl.bench import symbolic
from sattl.bench.timing import Measurement
from sattl.cli import arguments
from sattl.cli.output import note, print_json, print_table
from sattl.display.words import clip
from sattl.hardware import machine
from sattl.logic.languages import LTL
from sattl.logic.semantics import Semantics

_PARTS = ("symbolic", "worlds", "training")


@click.command("bench", cls=arguments.Command)
@click.argument("formulas", nargs=-1, metavar="[FORMULA]...")
@click.option(
    "--only", type=click.Choice(_PARTS), multiple=True, help="Repeatable. With formulas, symbolic is the default."
)
@click.option("--seconds", type=click.FloatRange(0.001, 3600), default=0.3, show_default=True, help="Per measurement.")
@arguments.semantics_option
@arguments.ltlf_option
@arguments.json_option
def command(
    formulas: tuple[str, ...],
    only: tuple[str, ...],
    seconds: float,
    semantics: Semantics,
    ltlf: str | None,
    as_json: bool,
) -> None:
    """Measure speed on this machine.

    Times the symbolic module on your formulas or a standard set, then the worlds and training.
    """
    if ltlf and not formulas:
        raise click.UsageError("--ltlf and --ltl say how to read your formulas, but none is given.")
    trees = [arguments.load_either(formula, ltlf) for formula in formulas]
    cases = [(clip(str(tree), 40), str(tree)) for tree in trees] or list(symbolic.STANDARD.items())
    del trees  # a tree that is still alive would be found, not built, when its text is parsed
    rows: list[Measurement] = []
    default_parts = ("symbolic",) if formulas else _PARTS
    for part in only or default_parts:
        note(f"Measuring: {part}")
        if part == "symbolic":
            language = ltlf and (LTL if ltlf == LTL else "spot")  # a case's text is as `str` prints it
            rows += [row for case in cases for row in symbolic.measure(*case, language, semantics, seconds)]
        else:
            rows += _contributed(part, seconds)
    if as_json:
        print_json({"machine": machine(), "results": [row._asdict() for row in rows]})
    else:
        click.echo(", ".join(f"{name}: {value}" for name, value in machine().items()))
        print_table(["case", "stage", "result"], [[row.case, row.stage, _show(row)] for row in rows], left=2)


def _contributed(part: str, seconds: float) -> Iterator[Measurement]:
    """The measurements that another package declares as the entry point `part` in `sattl.benchmarks`."""
    try:
        yield from entry_points(group="sattl.benchmarks")[part].load()(seconds)
    except ModuleNotFoundError as error:
        yield Measurement(part, "all", None, f"{error.name} is not installed")


def _show(row: Measurement) -> str:
    """A measurement to three significant digits, or why it was not made."""
    if row.value is None:
        return f"not run: {row.unit}"
    rounded = float(f"{row.value:.3g}")
    decimals = 1 if row.value < 100 else 0
    return f"{rounded:,.{decimals}f} {row.unit}"
