"""LTLf trees as text that Spot or LTLf2DFA reads with the same meaning."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from operator import attrgetter
from typing import ClassVar

from sattl.errors import SattlError, require_known, require_whole
from sattl.limits import MAX_LENGTH
from sattl.logic.tree import Node, Pieces, bracketed, joined, postorder, render

DIALECTS = ("spot", "ltlf2dfa")
# By dialect, the symbols and constants that it writes otherwise than the trees do.
_RESPELLED = {"spot": {"end": "X(0)"}, "ltlf2dfa": {"X[!]": "X", "X": "WX", "end": "last"}}
# By dialect, whether an atom can do without quotes, and whether the dialect's own tool can read it at all.
_NEEDS_NO_QUOTES = {
    "spot": re.compile(r"(?!(true|false|xor|first_match|last)$)[a-z][a-z0-9_]*").fullmatch,
    "ltlf2dfa": re.compile(r"(?!true|false|last)[a-z][a-z0-9_]*").fullmatch,
}
_TOOL_READS: dict[str, Callable[[str], object]] = {"spot": str.isprintable, "ltlf2dfa": _NEEDS_NO_QUOTES["ltlf2dfa"]}


class Written(Node):
    """A node of LTLf, as far as its text goes. Each operator in ltlf.py sets these."""

    __slots__ = ()
    children: tuple["Written", ...]
    symbol: ClassVar[str] = ""  # Spot's, if it has the operator. One with no symbol is not written.
    is_atom: ClassVar[bool] = False
    is_infix: ClassVar[bool] = False  # it stands between its operands
    in_spot: ClassVar[bool] = True  # Spot has the operator
    keywords: ClassVar[tuple[str, ...]] = ()  # words that are no atoms in a formula with this root

    @property
    def atoms(self) -> tuple[str, ...]:
        """The formula's atoms, in order of first appearance."""
        return tuple(node.name for node in postorder(self) if node.is_atom)

    def __str__(self) -> str:
        return write_ltlf(self, dialect_for(self))


def format_ltlf(formula: Written, dialect: str = "spot", *, max_length: int = MAX_LENGTH) -> str:
    """Text for Spot or LTLf2DFA, in which every binary operator is bracketed.

    Args:
        formula: what `parse_ltlf` or `to_ltlf` returns. Atoms that the tool cannot hold are renamed.
        dialect: `spot` or `ltlf2dfa`.
        max_length: refuse a longer text.
    """
    if not isinstance(formula, Written):
        raise SattlError(f"format_ltlf takes what parse_ltlf or to_ltlf returns, not {type(formula).__name__}")
    names = renaming_in(formula, dialect)
    if dialect == "spot" and dialect_for(formula) != "spot":
        raise SattlError("Spot has no past operators. Use the dialect ltlf2dfa.")
    return _write(formula, dialect, names, require_whole("max_length", max_length, 1))


def write_ltlf(formula: Written, dialect: str, max_length: int = MAX_LENGTH) -> str:
    """Text for people and for `parse_ltlf`, which reads quoted atoms in either dialect."""
    return _write(formula, dialect, renaming(formula.atoms, "spot"), max_length)


def dialect_for(*formulas: Written) -> str:
    """The dialect to print these formulas in: Spot's, unless one has a past operator."""
    return "spot" if all(node.in_spot for formula in formulas for node in postorder(formula)) else "ltlf2dfa"


def renaming_in(formula: Written, dialect: str) -> dict[str, str]:
    """The new name of each atom that `format_ltlf` renames in this formula."""
    return renaming(formula.atoms, dialect, formula.keywords)


def renaming(atoms: Sequence[str], dialect: str, keywords: Collection[str] = ()) -> dict[str, str]:
    """A new name, used by no other atom, for each one that the dialect's tool cannot hold."""
    require_known("dialect", dialect, DIALECTS)
    taken = {*atoms, *keywords}
    names = {}
    for number, atom in enumerate(atoms):
        if atom in keywords or not _TOOL_READS[dialect](atom):
            name = re.sub("[^a-z0-9]+", "_", atom.lower()).strip("_")
            while name in taken or not _TOOL_READS["ltlf2dfa"](name):
                name = f"p{number}_{name}".rstrip("_")
            names[atom] = name
            taken.add(name)
    return names


def _write(formula: Written, dialect: str, names: Mapping[str, str], max_length: int) -> str:
    respelled = _RESPELLED[dialect]

    def spell(node: Written) -> Pieces:
        if node.is_atom:
            name = names.get(node.name, node.name)
            return [name if _NEEDS_NO_QUOTES[dialect](name) and name not in formula.keywords else c_string(name)]
        if not node.children:
            return [respelled.get(node.name, node.name)]
        if not (symbol := respelled.get(node.symbol, node.symbol)):
            return node.children
        if node.is_infix:
            return joined(f" {symbol} ", node.children, attrgetter("is_infix"))
        (operand,) = node.children
        space = "" if symbol == "!" or operand.is_infix else " "
        return [symbol + space, *bracketed(operand, operand.is_infix)]

    return render(formula, spell, max_length)


def c_string(text: str) -> str:
    """The text in double quotes, with the backslash escapes that Spot, HOA and DOT read."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
