"""LTLf trees as text that Spot or LTLf2DFA reads with the same meaning."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence

from sattl.errors import SattlError, require_known, require_whole
from sattl.limits import MAX_LENGTH
from sattl.logic import ltlf
from sattl.logic.ltlf import END, FALSE, TRUE, Ltlf
from sattl.logic.tree import Pieces, bracketed, joined, postorder, render

DIALECTS = ("spot", "ltlf2dfa")
_INFIX = {ltlf.And: "&", ltlf.Or: "|", ltlf.Implies: "->", ltlf.Iff: "<->", ltlf.Until: "U", ltlf.Release: "R"}
_INFIX |= {ltlf.Since: "S", ltlf.PastRelease: "P"}
_PREFIX = {ltlf.Not: "!", ltlf.Eventually: "F ", ltlf.Always: "G "}
_PREFIX |= {ltlf.Previous: "Y ", ltlf.WeakPrevious: "WY ", ltlf.Once: "O ", ltlf.Historically: "H "}
_WORDS: dict[str, dict[object, str]] = {
    "spot": {ltlf.Next: "X[!] ", ltlf.WeakNext: "X ", TRUE: "true", FALSE: "false", END: "X(0)"},
    "ltlf2dfa": {ltlf.Next: "X ", ltlf.WeakNext: "WX ", TRUE: "true", FALSE: "false", END: "last"},
}
_BARE = {  # the atoms that need no quotes
    "spot": re.compile(r"(?!(true|false|xor|first_match)$)[a-z][a-z0-9_]*").fullmatch,
    "ltlf2dfa": re.compile(r"(?!true|false|last)[a-z][a-z0-9_]*").fullmatch,
}
_HOLDS: dict[str, Callable[[str], object]] = {"spot": str.isprintable, "ltlf2dfa": _BARE["ltlf2dfa"]}


def format_ltlf(formula: Ltlf, dialect: str = "spot", *, max_length: int = MAX_LENGTH) -> str:
    """Text for Spot or LTLf2DFA, in which every binary operator is bracketed.

    Args:
        formula: what `parse_ltlf` or `to_ltlf` returns. Atoms that the tool cannot hold are renamed.
        dialect: `spot` or `ltlf2dfa`.
        max_length: refuse a longer text.
    """
    if not isinstance(formula, Ltlf):
        raise SattlError(f"format_ltlf takes what parse_ltlf or to_ltlf returns, not {type(formula).__name__}")
    names = renaming_in(formula, dialect)
    if dialect == "spot" and dialect_for(formula) != "spot":
        raise SattlError("Spot has no past operators. Use the dialect ltlf2dfa.")
    return _write(formula, dialect, names, require_whole("max_length", max_length, 1))


def write_ltlf(formula: Ltlf, dialect: str, max_length: int = MAX_LENGTH) -> str:
    """Text for people and for `parse_ltlf`, which reads quoted atoms in either dialect."""
    return _write(formula, dialect, renaming(formula.atoms, "spot"), max_length)


def dialect_for(*formulas: Ltlf) -> str:
    """Spot's, if it has all their operators."""
    kinds = {type(node) for formula in formulas for node in postorder(formula)}
    return "spot" if kinds.isdisjoint(ltlf.PAST) and ltlf.AtEnd not in kinds else "ltlf2dfa"


def renaming_in(formula: Ltlf, dialect: str) -> dict[str, str]:
    """What `format_ltlf` renames."""
    return renaming(formula.atoms, dialect, _keywords(formula))


def renaming(atoms: Sequence[str], dialect: str, keywords: Collection[str] = ()) -> dict[str, str]:
    """A new name, used by no other atom, for each one that the dialect's tool cannot hold."""
    require_known("dialect", dialect, DIALECTS)
    taken, names = {*atoms, *keywords}, {}
    for number, atom in enumerate(atoms):
        if atom in keywords or not _HOLDS[dialect](atom):
            name = re.sub("[^a-z0-9]+", "_", atom.lower()).strip("_")
            while name in taken or not _HOLDS["ltlf2dfa"](name):
                name = f"p{number}_{name}".rstrip("_")
            names[atom] = name
            taken.add(name)
    return names


def _keywords(formula: Ltlf) -> Collection[str]:
    return ["start"] if isinstance(formula, ltlf.AtEnd) else []


def _write(formula: Ltlf, dialect: str, names: Mapping[str, str], max_length: int) -> str:
    words, keywords = _WORDS[dialect] | _PREFIX, _keywords(formula)

    def spell(node: Ltlf) -> Pieces:
        if isinstance(node, ltlf.Atom):
            name = names.get(node.name, node.name)
            return [name if _BARE[dialect](name) and name not in keywords else c_string(name)]
        if isinstance(node, ltlf.AtEnd):
            return node.children
        if not node.children:
            return [words[node]]
        if type(node) in _INFIX:
            return joined(f" {_INFIX[type(node)]} ", node.children, lambda child: type(child) in _INFIX)
        binary = type(node.children[0]) in _INFIX
        return [words[type(node)].strip() if binary else words[type(node)], *bracketed(node.children[0], binary)]

    return render(formula, spell, max_length)


def c_string(text: str) -> str:
    """In double quotes, as Spot, HOA and DOT want it."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
