"""HTML for notebooks. Every text that is handed in here is escaped."""

import base64
from collections.abc import Callable, Iterable, Sequence
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import quote

from sattl.display.drawing import Drawing
from sattl.errors import SattlError

MOST_STATES = 12  # of an automaton that is shown as a picture. A larger one is a table of its edges.
MOST_LISTED = 200  # states, of one whose edges are listed at all
MOST_GUARDS = 100_000  # characters, in all of those edges
_MOST_ROWS = 60
_LONGEST_GUARD = 60  # characters, in a picture

Cells = tuple[Sequence[str], Sequence[Sequence[str]]]  # a table's header, and its rows


class Listing(list[dict[str, Any]]):
    """A list of results, which a notebook shows as the table that `tabulate` makes of them."""

    def __init__(self, results: Iterable[dict[str, Any]], tabulate: Callable[["Listing"], Cells]) -> None:
        super().__init__(results)
        self._tabulate = tabulate

    def _repr_html_(self) -> str:
        return html_table(*self._tabulate(self))


def html_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """A table of its first rows. A line break in a cell is kept."""

    def row(tag: str, cells: Sequence[str]) -> str:
        style = 'style="white-space: pre-line"'
        return f"<tr>{''.join(f'<{tag} {style}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"

    body = "".join(row("td", cells) for cells in rows[:_MOST_ROWS])
    more = html_text(f"... and {len(rows) - _MOST_ROWS:,} more rows") if len(rows) > _MOST_ROWS else ""
    return f"<table><thead>{row('th', header)}</thead><tbody>{body}</tbody></table>{more}"


def html_grid(cells: Sequence[Sequence[str]], is_wall: Sequence[Sequence[bool]]) -> str:
    """A map of square cells, each with its text."""
    square = "display: grid; place-content: center; overflow: hidden; height: 50px; color: #1f2430"
    squares = (
        f'<div style="{square}; background: {"#8a94a6" if wall else "#f2f4f7"}">{escape(text)}</div>'
        for row in zip(cells, is_wall, strict=True)
        for text, wall in zip(*row, strict=True)
    )
    grid = f"display: grid; grid-template-columns: repeat({len(cells[0])}, 50px); gap: 1px; font-size: 11px"
    return f'<div style="{grid}; text-align: center">{"".join(squares)}</div>'


def html_text(text: str) -> str:
    """A paragraph."""
    return f"<p>{escape(text)}</p>"


def html_image(image: bytes, kind: str, description: str, width: int) -> str:
    """A picture that is held in the page itself. `kind` is as for `data_url`."""
    return f'<img src="{data_url(image, kind)}" alt="{escape(description)}" width="{width}">'


def html_link(file: Path, text: str) -> str:
    """A paragraph that links to a file."""
    return f'<p><a href="{quote(file.as_posix())}" target="_blank">{escape(text)}</a></p>'


def data_url(image: bytes, kind: str) -> str:
    """An image of the `kind` "png", "gif" or "svg+xml", as an address that holds it."""
    return f"data:image/{kind};base64,{base64.b64encode(image).decode()}"


def html_automaton(title: str, draw: Callable[[], Drawing]) -> str:
    """An automaton under its title: as a picture, or as a table if it is large, or as neither if `draw` refuses it."""
    try:
        drawing = draw()
    except SattlError:
        return html_text(f"{title}. It is too large to show.")
    is_wordy = any(len(arrow.text) > _LONGEST_GUARD for arrow in drawing.arrows)
    if is_wordy or sum(not state.is_dead for state in drawing.states) > MOST_STATES:
        ends = {"circle": "", "doublecircle": " (accepts)", "doubleoctagon": " (fails)"}
        names = {state.number: f"{state.number}{ends[state.shape]}" for state in drawing.states}
        rows = [(names[arrow.source], arrow.text, names[arrow.target]) for arrow in drawing.arrows]
        return html_text(title) + html_table(("from", "when", "to"), rows)
    from sattl.display.automaton import paint  # matplotlib is slow to load

    svg = paint(drawing.laid_out()).file("svg", keeps_text=True).decode()
    return html_text(title) + svg[svg.index("<svg") :]


def html_tree(name: str, branches: Sequence[str]) -> str:
    """A node's name, above the HTML of its branches side by side."""
    if not branches:
        return f"<code>{escape(name)}</code>"
    row = "display: flex; gap: 12px; justify-content: center; border-top: 1px solid; border-radius: 6px; padding: 4px"
    cells = "".join(f"<div>{branch}</div>" for branch in branches)
    return (
        f'<div style="display: inline-block; text-align: center">{escape(name)}<div style="{row}">{cells}</div></div>'
    )
