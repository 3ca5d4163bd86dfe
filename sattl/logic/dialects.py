"""LTLf trees as text that Spot or LTLf2DFA reads with the same meaning."""

import re
from collections.abc import Callable, Sequence

from sattl.errors import SattlError, require_known, require_whole
from sattl.limits import MAX_LENGTH
from sattl.logic import ltlf
from sattl.logic.ltlf import END, FALSE, TRUE, Ltlf
from sattl.logic.tree import Pieces, bracketed, joined, render

DIALECTS = ("spot", "ltlf2dfa")
_INFIX = {ltlf.And: "&", ltlf.Or: "|", ltlf.Implies: "->", ltlf.Iff: "<->", ltlf.Until: "U", ltlf.Release: "R"}
_PREFIX = {ltlf.Not: "!", ltlf.Eventually: "F ", ltlf.Always: "G "}
_WORDS: dict[str, dict[object, str]] = {
    "spot": {ltlf.Next: "X[!] ", ltlf.WeakNext: "X ", TRUE: "true", FALSE: "false", END: "X(0)"},
    "ltlf2dfa": {ltlf.Next: "X ", ltlf.WeakNext: "WX ", TRUE: "true", FALSE: "false", END: "last"},
}
_HOLDS: dict[str, Callable[[str], object]] = {
    "spot": str.isprintable,
    "ltlf2dfa": re.compile(r"(?!true|false|last)[a-z][a-z0-9_]*").fullmatch,
}


def format_ltlf(formula: Ltlf, dialect: str = "spot", *, max_length: int = MAX_LENGTH) -> str:
    """Every binary operator is bracketed. Atoms that the dialect cannot hold are renamed, as `renaming` says."""
    if not isinstance(formula, Ltlf):
        raise SattlError(f"format_ltlf takes what parse_ltlf or to_ltlf returns, not {type(formula).__name__}")
    names = renaming(ltlf.atoms_of(formula), dialect)
    words = _WORDS[dialect] | _PREFIX

    def spell(node: Ltlf) -> Pieces:
        if isinstance(node, ltlf.Atom):
            name = names.get(node.name, node.name)
            return [
                name
                if re.fullmatch(r"(?!(true|false|xor)$)[a-z][a-z0-9_]*", name) or dialect != "spot"
                else c_string(name)
            ]
        if not node.children:
            return [words[node]]
        if type(node) in _INFIX:
            return joined(f" {_INFIX[type(node)]} ", node.children, lambda child: type(child) in _INFIX)
        binary = type(node.children[0]) in _INFIX
        return [words[type(node)].strip() if binary else words[type(node)], *bracketed(node.children[0], binary)]

    return render(formula, spell, require_whole("max_length", max_length, 1))


def renaming(atoms: Sequence[str], dialect: str) -> dict[str, str]:
    """A new name, used by no other atom, for each one that the dialect cannot hold."""
    require_known("dialect", dialect, DIALECTS)
    taken, names = set(atoms), {}
    for number, atom in enumerate(atoms):
        if not _HOLDS[dialect](atom):
            name = re.sub("[^a-z0-9]+", "_", atom.lower()).strip("_")
            while name in taken or not _HOLDS["ltlf2dfa"](name):
                name = f"p{number}_{name}".rstrip("_")
            names[atom] = name
            taken.add(name)
    return names


def c_string(text: str) -> str:
    """In double quotes, as Spot, HOA and DOT want it."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
