"""From a row of a table, or the values of a JSON object, to the atoms that hold."""

import operator
import re
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

from sattl.errors import TraceError
from sattl.logic.labels import Label
from sattl.traces.cells import brief, number, truth
from sattl.traces.columns import Columns, Options, Purpose, purpose_of
from sattl.traces.names import Names

_RELATIONS = {"<=": "le", ">=": "ge", "==": "eq", "!=": "ne", "<": "lt", ">": "gt", "=": "eq"}
_COMPARISON = re.compile(rf"\s*(\S.*?)\s*({'|'.join(_RELATIONS)})\s*([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)\s*")
_BRACKETED = re.compile(r"""\{.*\}|\[\s*(["'].*)?\]|set\(\)""", re.DOTALL)
_PLURALS = re.compile(r".*(event|label|atom|proposition)s\s*", re.IGNORECASE)


class Test(NamedTuple):
    """How an atom is read from a column."""

    column: int
    holds: Callable[[str], bool]


def compared_column(atom: str) -> str | None:
    """`speed`, for the atom "speed > 3"."""
    return match[1] if (match := _COMPARISON.fullmatch(atom)) else None


def tests_of(columns: Columns, atoms: frozenset[str], events: int | None, options: Options) -> dict[str, Test]:
    """For each atom that has a column: one of its name, or the one that it compares with a number.

    Beside a column of events, one that merely shares an event's name is told by holding no truth value.
    """
    tests, names = {}, columns.names
    for atom in sorted(atoms):
        if atom in names and not options.events:
            index = names.index(atom)
            if events is None or truth(columns.first_row[index]) is not None:
                tests[atom] = Test(index, partial(_truth_in, atom))
        elif (match := _COMPARISON.fullmatch(atom)) and match[1] in names:
            relation = getattr(operator, _RELATIONS[match[2]])
            tests[atom] = Test(
                names.index(match[1]), partial(_compare, match[1], relation, float(match[3]), events is not None)
            )
        if atom in tests and names.count(name := names[tests[atom].column]) > 1:
            raise TraceError(f"the table has two columns named {name!r}. Remove one.")
    return tests


def label_reader(
    columns: Columns, tests: dict[str, Test], events: int | None, names: Names, options: Options
) -> Callable[[Sequence[Any]], Label]:
    """The atoms that `tests` leave out are looked for among the events."""
    used = [test.column for test in tests.values()] + ([] if events is None else [events])
    if not used:
        return lambda row: frozenset()
    pick = operator.itemgetter(*used, used[0])  # always a tuple

    @lru_cache(maxsize=4096)
    def label(cells: tuple[Any, ...]) -> Label:
        found = frozenset(atom for (atom, test), cell in zip(tests.items(), cells, strict=False) if test.holds(cell))
        if events is None:
            return found
        named = _events(cells[-2], columns.names[events], names, options)
        names.notice(named)
        return found | named

    return lambda row: label(pick(row))


def _truth_in(column: str, cell: str) -> bool:
    if (value := truth(cell)) is None:
        pandas = " From pandas, save with orient='records'." * cell.startswith("{")
        raise TraceError(f"the column {column!r} has {brief(cell)}. Write 0, 1, true or false.{pandas}")
    return value


def _compare(column: str, relation: Callable[[float, float], bool], bound: float, is_log: bool, cell: str) -> bool:
    if is_log and not cell.strip():  # an event need not have every attribute
        return False
    if (value := number(cell)) is None:
        raise TraceError(
            f"the column {column!r} has {brief(cell)}, which cannot be compared. Write a number, as 1234.5."
        )
    return relation(value, bound)


def _events(cell: str | Label, column: str, names: Names, options: Options) -> Label:
    """An activity is one name. Elsewhere a cell is a list of names, if it can be read as one."""
    if isinstance(cell, frozenset):
        return cell
    text = cell.strip()
    if text == column:
        raise TraceError("the header appears again. Give each trace a file, or add a column named episode.")
    whole = frozenset([text] if text else [])
    if options.cells == "name" or not text or text in names.atoms:
        return whole
    if options.cells == "list" or _BRACKETED.fullmatch(text):
        return _listed(text, names)
    mentioned = names.atoms.intersection(re.findall(r"\w+", text) + re.split(r"\s*[,;|]\s*", text))
    if purpose_of(column) is not Purpose.ACTIVITY:
        try:
            listed = _listed(text, names)
        except TraceError as error:
            if mentioned or text.startswith("#"):
                raise TraceError(f"{error} If each cell is one name, pass --cells name.") from None
        else:
            if mentioned and len(listed) > 1 and not (_PLURALS.fullmatch(column) or re.search("[,;]", text)):
                names.warn("cells", f"{brief(text)} was read as several names. Say which with --cells name or list.")
            return listed
    if mentioned:
        names.warn(
            "cells", f"{brief(text)} was read as one name, not {min(mentioned)!r}. Say which with --cells name or list."
        )
    return whole


def _listed(text: str, names: Names) -> Label:
    steps = names.steps(text)
    if text.startswith("#"):
        raise TraceError(f"{brief(text)} is not an atom's name. Write an empty step as {{}}.")
    if len(steps) > 1:
        raise TraceError(f"{brief(text)} holds several steps. Give each a row.")
    return steps[0] if steps else frozenset()
