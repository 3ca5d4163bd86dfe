"""SATTL trees, and their canonical text.

A formula is an atomic task, a sequence or a choice. A task's two conditions are Boolean trees from ltlf.py.
"""

from __future__ import annotations

import json
from typing import TypeVar, cast

from sattl.logic.ltlf import END, And, Atom, Constant, Ltlf, Not, Or, atoms_of
from sattl.logic.tree import Node, Pieces, bracketed, fold, joined, postorder, render

Tree = TypeVar("Tree", bound=Node)

# The words that an atom can be only in quotes.
RESERVED = frozenset({"true", "false", "True", "False", "end", "or", "U", "until", "F", "G", "then"})


class Formula(Node):
    """A SATTL formula: immutable, hashable and picklable. `str` gives its canonical text."""

    __slots__ = ()

    @property
    def atoms(self) -> tuple[str, ...]:
        """The formula's atoms, in order of first appearance."""
        return atoms_of(self)

    def __str__(self) -> str:
        return to_text(self)


class Task(Formula):
    """The atomic task `safety U goal`."""

    __slots__ = ()
    children: tuple[Ltlf, Ltlf]

    @property
    def safety(self) -> Ltlf:
        """The condition that must hold at each step before the goal."""
        return self.children[0]

    @property
    def goal(self) -> Ltlf:
        """The condition to reach."""
        return self.children[1]


class Sequence(Formula):
    """`a ; b`: each child in turn."""

    __slots__ = ()
    children: tuple[Formula, ...]


class Choice(Formula):
    """`a || b`: any one of the children."""

    __slots__ = ()
    children: tuple[Formula, ...]


def in_paper_fragment(formula: Formula) -> bool:
    """Whether every condition is a disjunction of literals, as in the paper's Definition 1."""
    return not any(
        isinstance(node, And) or (isinstance(node, Not) and node.children[0].children) for node in postorder(formula)
    )


def has_sequence(formula: Formula) -> bool:
    """Whether `;` occurs in the formula."""
    return any(isinstance(node, Sequence) for node in postorder(formula))


def rename(formula: Tree, names: dict[str, str]) -> Tree:
    """The SATTL or LTLf tree with each atom's name replaced by its value in `names`."""

    def rebuild(node: Tree, children: list[Tree]) -> Tree:
        return cast(Tree, Atom(names[node.name])) if isinstance(node, Atom) else node.with_children(children)

    return fold(formula, rebuild)


def to_text(node: Node) -> str:
    """The canonical text of a formula or a condition."""
    return render(node, _spell)


def quote(name: str) -> str:
    """An atom's name as SATTL text."""
    if name.isidentifier() and name not in RESERVED:
        return name
    return json.dumps(name, ensure_ascii=not name.isprintable())


def _spell(node: Node) -> Pieces:
    match node:
        case Atom() | Constant():
            return [f"+{_bare(node)}" if node is END or isinstance(node, Atom) else _bare(node)]
        case Not(children=(operand,)):
            return ["-", *(bracketed(operand, True) if operand.children else [_bare(operand)])]
        case And():
            return joined(" & ", node.children, _is_compound)
        case Or():
            return joined(" | ", node.children, _is_compound)
        case Task():
            return joined(" U ", node.children, _is_compound)
        case Sequence():
            return joined(" ; ", node.children, lambda child: not isinstance(child, Task))
    return joined(" || ", node.children, lambda child: not isinstance(child, Task))


def _bare(leaf: Node) -> str:
    return quote(leaf.name) if isinstance(leaf, Atom) else leaf.name


def _is_compound(condition: Node) -> bool:
    return isinstance(condition, And | Or)
