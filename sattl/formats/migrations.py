"""Brings a stored automaton up to the present version of its format, with the meaning that it was stored with.

A migration is a function from one version's record to the next one's. To change a format, append one to its list
in `MIGRATIONS`, and put a file of the old version in tests/data.
"""

from collections.abc import Callable
from typing import Any

from sattl.errors import ParseError
from sattl.logic.dialects import write_ltlf
from sattl.logic.endings import excused_tasks
from sattl.logic.ltlf import END, TRUE, And, Atom, Eventually, Or, all_of
from sattl.logic.ltlf_parser import parse_ltlf, parse_unchecked
from sattl.logic.parser import parse
from sattl.logic.past import FIRST_STEP, START, is_purely_past
from sattl.logic.syntax import Task
from sattl.logic.tree import substitute

Record = dict[str, Any]  # a file's JSON, with its "format" and "version"

DFA = "sattl-dfa"
TASK_AUTOMATON = "sattl-task-automaton"


def _excuse_the_last_step(record: Record) -> Record:
    """Task automata, from version 1 to 2.

    In version 1, `end` completed a task even at a step that broke its safety condition. The formula is rewritten to
    say so itself: `c U g` becomes `(c | (g & end)) U g`, whose automaton has the stored edges.
    """
    formula = parse(record.get("formula", ""))
    excusing = {task: Task(Or(task.safety, all_of([task.goal, END])), task.goal) for task in excused_tasks(formula)}
    return record | {"formula": str(substitute(formula, excusing))}


# By format, the migrations from version 1, from version 2, and so on.
MIGRATIONS: dict[str, list[Callable[[Record], Record]]] = {
    DFA: [],
    TASK_AUTOMATON: [_excuse_the_last_step],
}
VERSIONS = {name: len(migrations) + 1 for name, migrations in MIGRATIONS.items()}


def migrate(record: Record) -> Record:
    """A record of a known format and version, as the present version would have it."""
    while record["version"] < VERSIONS[record["format"]]:
        migration = MIGRATIONS[record["format"]][record["version"] - 1]
        record = migration(record) | {"version": record["version"] + 1}
    return record


def spell_out_slips(text: str, dialect: str) -> str:
    """For migrations of stored LTLf: a text that `parse_ltlf` takes, with the meaning that this one was stored with.

    It may date from before slips were refused, when `Gsafe` was read as `G safe`, `H a & F b` was read at the first
    step, and `last` did not count as a future operator. A text with no slip is returned as it is.
    """
    try:
        parse_ltlf(text, dialect)
    except ParseError:
        formula = parse_unchecked(text, dialect)
    else:
        return text
    if is_purely_past(substitute(formula, {END: TRUE})):
        formula = Eventually(And(END, substitute(formula, {START: FIRST_STEP})))
    elif dialect == "ltlf2dfa":
        formula = Eventually(And(FIRST_STEP, substitute(formula, {START: Atom("start")})))
    return write_ltlf(formula, dialect)
