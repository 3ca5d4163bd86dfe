"""`sattl parse`: shows how a formula is read, as canonical text, in English and as a tree."""

from collections.abc import Iterator
from decimal import Decimal
from itertools import islice
from typing import Any

import click

from sattl.cli.arguments import Command, json_option, load_either, ltlf_option, max_length_option
from sattl.cli.lines import each_line_option
from sattl.cli.output import note, print_fields, print_json
from sattl.errors import LimitError
from sattl.limits import MAX_SEQUENCES
from sattl.logic.dialects import write_ltlf
from sattl.logic.english import to_english
from sattl.logic.languages import LTL
from sattl.logic.ltl import Ltl
from sattl.logic.ltlf import Ltlf, WeakNext, atoms_of
from sattl.logic.positions import count_sequences, sequences
from sattl.logic.syntax import Formula, Task, in_paper_fragment, quote
from sattl.logic.tree import Node, postorder

_TREE_LINES = 200


@click.command("parse", cls=Command)
@click.argument("formula")
@click.option("--sequences", "listed", is_flag=True, help="Also list every sequence of tasks that fulfils it.")
@click.option(
    "--max-sequences", type=click.IntRange(1), default=MAX_SEQUENCES, show_default=True, help="Refuse a longer list."
)
@ltlf_option
@max_length_option
@json_option
@each_line_option
def command(formula: str, listed: bool, max_sequences: int, ltlf: str | None, max_length: int, as_json: bool) -> None:
    """Show how a formula is read.

    \b
    sattl parse "-lava U +key ; F door"
    """
    tree = load_either(formula, ltlf)
    dialect = "spot" if ltlf in (None, LTL) else str(ltlf)
    result: dict[str, Any] = {"atoms": list(atoms_of(tree))}
    if not isinstance(tree, Formula):
        if listed:
            raise click.UsageError("Only SATTL has sequences of tasks. Leave out --sequences.")
        result = {"formula": write_ltlf(tree, dialect, max_length), **result}
    else:
        number = count_sequences(tree)
        result = {
            "formula": str(tree),
            "english": to_english(tree),
            **result,
            "paper_fragment": in_paper_fragment(tree),
        }
        result["sequences"] = number if number < 10**100 else f"{Decimal(number):.3e}"
        if listed and number > max_sequences:
            raise LimitError(f"there are {result['sequences']} sequences. Raise the limit with --max-sequences.")
        if listed:
            result["sequence_list"] = [" ; ".join(map(str, tasks)) for tasks in sequences(tree)]
    if as_json:
        print_json(result | {"tree": _rows(tree)})
        return

    fields = {"Formula": result["formula"], "Atoms": ", ".join(map(quote, result["atoms"])) or "none"}
    if isinstance(tree, Formula):
        fields |= {"In English": result["english"], "Sequences": result["sequences"]}
        fields["In the paper's fragment"] = "yes" if result["paper_fragment"] else "no: it has & or a negated bracket"
    print_fields(fields)
    lines = list(islice(_draw(tree, dialect), _TREE_LINES + 1))
    click.echo("\n".join(["", *lines[:_TREE_LINES]]))
    if len(lines) > _TREE_LINES:
        note("The tree is cut short here. --json has all of it.")
    if listed:
        click.echo("\n".join(["", *result["sequence_list"]]))


def _kind(node: Node, root: Node) -> str:
    """The name of a node's operator. Over infinite traces there is only one next."""
    return "next" if isinstance(root, Ltl) and isinstance(node, WeakNext) else type(node).__name__.lower()


def _rows(root: Node) -> list[dict[str, Any]]:
    """The tree for JSON. It is a flat list, the root last, since JSON readers refuse deep nesting."""
    rows = {node: row for row, node in enumerate(postorder(root))}
    return [
        {"type": _kind(node, root)}
        | ({"children": [rows[child] for child in node.children]} if node.children else {"name": node.name})
        for node in rows
    ]


def _draw(root: Node, dialect: str) -> Iterator[str]:
    """The lines of a tree's drawing. Its leaves are SATTL's atomic tasks, or LTLf's atoms in `dialect`."""
    pending = [(root, "", "")]
    while pending:
        node, lead, indent = pending.pop()
        if isinstance(node, Task) or not node.children:
            yield lead + (write_ltlf(node, dialect) if isinstance(node, Ltlf) else str(node))
            continue
        yield lead + _kind(node, root)
        *others, last = node.children
        pending.append((last, indent + "└─ ", indent + "   "))
        pending += [(child, indent + "├─ ", indent + "│  ") for child in reversed(others)]
