"""Immutable trees, and ways to walk them at any depth without Python's call stack."""

from __future__ import annotations

import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from functools import partial
from typing import Any, Self, TypeVar
from weakref import ref

from sattl.display.notebook import html_text, html_tree
from sattl.errors import LimitError

T = TypeVar("T")
N = TypeVar("N", bound="Node")
Recursion = Generator[Any, Any, T]  # a recursive function for `unwind`, whose result is a T
Pieces = Iterable["str | Node"]  # a node's text for `render`: strings, with its children in place

_MOST_SHOWN = 60  # nodes of a tree, in a notebook
_LONGEST_SHOWN = 5000  # characters of its text

# Each living node, by its type, name and children. A WeakValueDictionary would double the cost of making one.
_nodes: dict[tuple[Any, ...], ref] = {}
_forgetting = threading.RLock()


def _forget(key: tuple[Any, ...], _: object = None, nodes: dict = _nodes, lock: Any = _forgetting) -> None:
    """Drop a dead node's entry.

    The table and the lock are defaults, since the module's globals are cleared before the last nodes die.
    """
    with lock:
        if (known := nodes.get(key)) and known() is None:
            nodes.pop(key, None)


class Node:
    """A node of a formula: its type is the operator, `children` are the operands, and a leaf has a `name`.

    Nodes are hash-consed: equal trees are one object, so comparing and hashing take constant time.
    """

    __slots__ = ("__weakref__", "children", "name")
    children: tuple[Node, ...]
    name: str

    def __new__(cls, *children: Node, name: str = "") -> Self:
        key = (cls, name, children)
        if (known := _nodes.get(key)) and (node := known()) is not None:
            return node
        node = object.__new__(cls)
        _set_children(node, children)
        _set_name(node, name)
        mine = ref(node, partial(_forget, key))
        while (winner := _nodes.setdefault(key, mine)()) is None:  # a dead twin is not forgotten yet
            _forget(key)
        return winner

    def __setattr__(self, *_: object) -> None:
        raise AttributeError("formulas are immutable")

    __delattr__ = __setattr__

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickles as a flat list, since pickle would recurse once for each level of a tree."""
        rows = {node: row for row, node in enumerate(postorder(self))}
        return _from_rows, ([(type(n), n.name, [rows[child] for child in n.children]) for n in rows],)

    def __repr__(self) -> str:
        try:
            return f"<{type(self).__name__} {self}>"
        except LimitError:
            return f"<{type(self).__name__}, too long to print>"

    def _repr_html_(self) -> str:
        """In a notebook: its text and, unless it is large, its tree, which shows how the text was bracketed."""
        text = html_text(repr(self)[1:-1].replace(" ", ": ", 1)[:_LONGEST_SHOWN])
        if fold(self, lambda _, sizes: 1 + sum(sizes)) > _MOST_SHOWN:
            return text
        return text + fold(self, lambda node, branches: html_tree(node.name or type(node).__name__, branches))

    def with_children(self, children: Iterable[Node]) -> Self:
        """The same operator over other `children`."""
        return Node.__new__(type(self), *children, name=self.name)


# A node is immutable, so its slots are filled through their descriptors.
_set_children = vars(Node)["children"].__set__
_set_name = vars(Node)["name"].__set__


def _from_rows(rows: list[tuple[type[Node], str, list[int]]]) -> Node:
    nodes: list[Node] = []
    for kind, name, children in rows:
        nodes.append(Node.__new__(kind, *(nodes[row] for row in children), name=name))
    return nodes[-1]


def postorder(root: N) -> Iterator[N]:
    """Each distinct node once, after its children, from left to right."""
    seen = {root}
    path: list[tuple[Any, Iterator[Any]]] = [(root, iter(root.children))]
    while path:
        for child in path[-1][1]:
            if child not in seen:
                seen.add(child)
                path.append((child, iter(child.children)))
                break
        else:
            yield path.pop()[0]


def fold(root: Node, combine: Callable[[Any, list[T]], T]) -> T:
    """The value of `root`, where `combine` makes a node's value from its children's."""
    values: dict[Node, T] = {}
    for node in postorder(root):
        values[node] = combine(node, [values[child] for child in node.children])
    return values[root]


def substitute(root: N, replacements: Mapping[Any, N]) -> N:
    """The tree with each node that is a key of `replacements` replaced by its value."""
    return fold(root, lambda node, children: replacements.get(node) or node.with_children(children))


def unwind(call: Recursion[T]) -> T:
    """Run a recursive function that is written with `result = yield f(...)` for its calls.

    This is a trampoline: the pending calls are kept in a list, so no depth of nesting overflows Python's stack.
    """
    calls = [call]
    result = None
    while calls:
        try:
            calls.append(calls[-1].send(result))
            result = None
        except StopIteration as returned:
            calls.pop()
            result = returned.value
    return result  # type: ignore[return-value]


def render(root: Node, spell: Callable[[Any], Pieces], max_length: int | None = None) -> str:
    """The text of a tree, where `spell` gives a node's own text with its children in place.

    Shared subtrees can make the text exponential, so its length is checked before it is built.
    """
    pieces: dict[Node, list[str | Node]] = {}
    lengths: dict[Node, int] = {}
    for node in postorder(root):
        pieces[node] = list(spell(node))
        lengths[node] = sum(len(p) if isinstance(p, str) else lengths[p] for p in pieces[node])
        if max_length is not None and lengths[node] > max_length:
            raise LimitError(
                f"the text would be longer than {max_length:,} characters. Raise the limit with --max-length."
            )
    text: list[str] = []
    pending: list[str | Node] = [root]
    while pending:
        piece = pending.pop()
        if isinstance(piece, str):
            text.append(piece)
        else:
            pending.extend(reversed(pieces[piece]))
    return "".join(text)


def bracketed(node: Node, needed: bool) -> list[str | Node]:
    """The pieces of one operand, in brackets if they are `needed`."""
    return ["(", node, ")"] if needed else [node]


def joined(separator: str, nodes: Iterable[Node], needs_brackets: Callable[[Node], bool]) -> list[str | Node]:
    """The pieces of several operands, with `separator` between each two."""
    return [piece for node in nodes for piece in (separator, *bracketed(node, needs_brackets(node)))][1:]
