"""The legend: every sign, and every atom under its role. It takes as many columns as it needs."""

from collections.abc import Callable
from functools import partial
from itertools import groupby

from sattl.display.canvas import FAINT, INK, LETTER_WIDTH, STONE, Canvas
from sattl_envs.rendering.maps import SIGNS, draw_sign
from sattl_envs.rendering.marks import SQUARE, draw_marks, stamp
from sattl_envs.rendering.moments import Ground, Point, Roles

_HEADINGS = {"reach": "Reach", "avoid": "Avoid", "stay on": "Stay on", "other task": "In other tasks", "": "Others"}
_MOST_ROW = 24  # a row's height in pixels
_TEXT = 0.58  # the share of that for its text

Swatch = Callable[[Point, float], None]  # draws at a centre, with a side


def draw_legend(canvas: Canvas, ground: Ground, roles: Roles, x: float, y: float, width: float, height: float) -> None:
    """Draw the legend in a box of the canvas, with the number of columns that lets its rows be tallest."""
    signs: list[tuple[str, Swatch]] = [(name, partial(_sign, canvas, name)) for name in SIGNS]
    if ground.walls:
        signs.append(("wall", partial(stamp, canvas, SQUARE, fill=STONE)))
    groups: list[tuple[str, list[tuple[str, Swatch]]]] = [
        (_HEADINGS[role], [(atom, partial(draw_marks, canvas, ground, atom, role)) for atom, _ in members])
        for role, members in groupby(roles, lambda entry: entry[1])
    ]
    groups.append(("Signs", signs))
    longest = max(len(name) for _, entries in groups for name, _ in entries)

    def row_height(columns: int) -> float:
        rows = sum(1 + -(-len(entries) // columns) for _, entries in groups)
        return min(_MOST_ROW, height / rows, width / columns / (1.5 + _TEXT * LETTER_WIDTH * longest))

    columns = max(range(1, 7), key=row_height)
    row = row_height(columns)
    for heading, entries in groups:
        canvas.write(x, y + 0.6 * row, heading, _TEXT * row, FAINT)
        for index, (name, swatch) in enumerate(entries):
            if index % columns == 0:
                y += row
            left = x + index % columns * width / columns
            swatch((left + row / 2, y + row / 2), 0.92 * row)
            canvas.write(left + 1.25 * row, y + row / 2, name, _TEXT * row, INK)
        y += row


def _sign(canvas: Canvas, name: str, centre: Point, side: float) -> None:
    draw_sign(canvas, name, centre, side * (0.45 if name == "start" else 0.75))
