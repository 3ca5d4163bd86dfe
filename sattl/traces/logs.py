"""`check_log`: the verdict on each trace of a file or of a table."""

from collections.abc import Sequence
from contextlib import nullcontext
from os import PathLike, fspath
from typing import Any, Literal

from sattl.display.notebook import Cells, Listing
from sattl.errors import SattlError, require_known, require_whole
from sattl.limits import MAX_STATES
from sattl.logic.languages import AnyFormula, language_of
from sattl.logic.parser import parse
from sattl.logic.semantics import DEFAULT_SEMANTICS, READINGS, Semantics
from sattl.machines.graphs.reward_machine import RewardMachine
from sattl.machines.rules import Finish
from sattl.traces.atoms import Atoms
from sattl.traces.catalogue import checks_of
from sattl.traces.checking import Result, check_traces
from sattl.traces.columns import Options
from sattl.traces.reading import Reader, read_file
from sattl.traces.sources.arrow import table_source
from sattl.traces.sources.detection import FORMATS

Names = str | Sequence[str]  # of one column or atom, or of several


def check_log(
    formula: AnyFormula | RewardMachine | str,
    log: Any,
    semantics: Semantics = DEFAULT_SEMANTICS,
    *,
    column: Names = (),
    episode: Names = (),
    done: Names = (),
    time: Names = (),
    ignore: Names = (),
    absent: Names = (),
    cells: Literal["name", "list"] | None = None,
    format: str | None = None,
    finish: Finish = "auto",
    max_events: int = 20,
    max_states: int = MAX_STATES,
) -> list[Result]:
    """Check each trace of a log, by the rules of `sattl check`. One that could be read in two ways is a `TraceError`.

    Args:
        formula: SATTL or its text, an `Ltlf`, an `Ltl` or a `RewardMachine`.
        log: the path of any file that `sattl check` reads, a pandas `DataFrame`, or any table with Arrow's stream
            interface, such as those of PyArrow and Polars.
        semantics: the reading of `;`.
        column, episode, done, time: the columns that name events, tell traces apart, end a trace and count time, where
            their names do not say so. With "", no column has that role.
        ignore, absent: columns that say nothing, and atoms that the log does not record.
        cells: whether a cell of events is one "name" or a "list" of them. By default, as fits.
        format: that of a file. By default, what its suffix or its content shows.
        finish, max_states: as for `Monitor`, which gives each trace's rewards.
        max_events: the most events that are explained in a trace.

    Returns:
        A dictionary for each trace, as `sattl check --json` has them under `traces`. A notebook shows them as a table.
    """
    task = parse(formula) if isinstance(formula, str) else formula
    if not isinstance(task, AnyFormula | RewardMachine):
        raise SattlError(f"check_log takes a formula or a reward machine, not {type(task).__name__}")
    require_known("semantics", semantics, READINGS)
    require_known("format", format or FORMATS[0], FORMATS)
    require_known("kind of cell", cells or "name", ("name", "list"))
    events = require_whole("max_events", max_events, 0)
    new_check = checks_of(task, semantics, language_of(task), finish, max_states, events)

    names: Any = (
        (one,) if isinstance(one, str) else tuple(one) for one in (column, episode, done, time, ignore, absent)
    )
    options = Options(*names)._replace(cells=cells)
    reader = Reader(Atoms(task.atoms, options.absent, are_names_whole=cells == "name"), options)
    is_file = isinstance(log, str | PathLike)
    with read_file(fspath(log), format, reader) if is_file else nullcontext(reader.read(table_source(log))) as items:
        results = check_traces(items, new_check, reader.atoms.named)
        return Listing((one | {"name": ", ".join(map(" ".join, one["name"]))} for one in results), _tabulate)


def _tabulate(results: Listing) -> Cells:
    def row(result: Result) -> list[str]:
        verdict = "satisfied" if result["satisfied"] else "still open" if result.get("open") else "not satisfied"
        return [result["name"], verdict, f"{result['steps']:,}", f"{result['decided_at'] or ''}"]

    return ("trace", "verdict", "steps", "decided at step"), list(map(row, results))
