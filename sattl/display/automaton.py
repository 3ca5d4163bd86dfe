"""Paints a small automaton in layers, from top to bottom. It needs no Graphviz."""

import textwrap
from collections import Counter
from typing import Any

import numpy as np
from matplotlib.patches import Circle, FancyArrowPatch, Rectangle
from matplotlib.transforms import Bbox
from numpy.typing import NDArray

from sattl.display.canvas import FAINT, INK, LETTER_WIDTH, LIT, PAPER, POINTS, ROLE_COLOURS, Canvas
from sattl.display.drawing import Arrow, Drawing, State

_FILLS = {"": PAPER, "current": LIT, "failed": ROLE_COLOURS["avoid"]}
_CELL = (320, 150)  # the width and the height that a state gets in a picture of its own
_BEND = 0.35  # of an arrow that does not lead to the next layer


def paint(drawing: Drawing) -> Canvas:
    """A picture of a drawing that has been laid out, with as much room as it needs."""
    layers = Counter(state.layer for state in drawing.states)
    width = _CELL[0] * max(layers.values()) + 100
    height = round(_CELL[1] * (len(layers) - 0.5))
    canvas = Canvas(width + 20, height + 30)
    canvas.add(Rectangle((0, 0), width + 20, height + 30, color=PAPER))
    draw_automaton(canvas, drawing, 20, 35, width, height)
    return canvas


def draw_automaton(canvas: Canvas, drawing: Drawing, x: float, y: float, width: float, height: float) -> None:
    """Draw in a box of the canvas. A state's loop is on its left, and its warning on its right, in red."""
    places, gap = _lay_out(drawing.states, x, y, width, height)
    layers = {state.number: state.layer for state in drawing.states}
    radius = min(17, gap / 4)
    size = float(np.clip(gap / 6, 8, 13))
    crowd = [Bbox([place - radius, place + radius]) for place in places.values()]
    curves = {}
    for arrow in drawing.arrows:
        if arrow.source == arrow.target:
            _draw_loop(canvas, arrow, places[arrow.source], radius, size, crowd)
        else:
            bend = 0 if layers[arrow.target] - layers[arrow.source] == 1 and not arrow.is_jump else _BEND
            curves[arrow] = _draw_arrow(canvas, arrow, places[arrow.source], places[arrow.target], bend, radius)
    start = places[drawing.states[0].number]
    _draw_arrow(canvas, Arrow(0, 0, "", is_taken=True), start - (0, 2 * radius + 14), start, 0, radius)
    for arrow, points in curves.items():
        _draw_label(canvas, arrow.text, size, points, crowd)
    for state in drawing.states:
        place = places[state.number]
        for ring in [radius] if state.shape == "circle" else [radius, 0.8 * radius]:
            canvas.add(Circle(tuple(place), ring, fc=_FILLS[state.mark], ec=INK, lw=1.3 * POINTS))
        canvas.write(place[0], place[1], str(state.number), 0.8 * radius, ha="center")
        if state.warning:
            room = min(gap - 2 * radius, x + width - place[0] - radius + 8) / (LETTER_WIDTH * 0.9 * size)
            warning = "\n".join(_wrap(f"✖\N{NO-BREAK SPACE}{state.warning}", int(room)))
            canvas.write(place[0] + radius + 4, place[1], warning, 0.9 * size, ROLE_COLOURS["avoid"])


def _lay_out(states: list[State], x: float, y: float, width: float, height: float) -> tuple[dict[int, NDArray], float]:
    """Each state's centre, and the least room between two."""
    layers = [[one.number for one in states if one.layer == layer] for layer in sorted({one.layer for one in states})]
    drop = min(150, height / (len(layers) - 0.5))
    places = {
        number: np.array([x - 30 + (width + 20) * (index + 0.5) / len(layer), y + drop * (depth + 0.15)])
        for depth, layer in enumerate(layers)
        for index, number in enumerate(layer)
    }
    return places, min(1.4 * drop, width / max(map(len, layers)))


def _draw_arrow(canvas: Canvas, arrow: Arrow, start: NDArray, end: NDArray, bend: float, radius: float) -> NDArray:
    """Draw an edge, and return the places along it where its label could go, the best first."""
    style: dict[str, Any] = {
        "arrowstyle": "-|>",
        "connectionstyle": f"arc3,rad={bend}",
        "mutation_scale": 11,
        "color": INK if arrow.is_taken else FAINT,
        "lw": (2 if arrow.is_taken else 1) * POINTS,
        "ls": "--" if arrow.is_jump else "-",
    }
    canvas.add(FancyArrowPatch(tuple(start), tuple(end), shrinkA=radius * POINTS, shrinkB=radius * POINTS, **style))
    control = (start + end) / 2 + bend * (end - start)[::-1] * (-1, 1)
    along = np.array([0.5, 0.42, 0.58, 0.33, 0.67])[:, None]
    return (1 - along) ** 2 * start + 2 * along * (1 - along) * control + along**2 * end


def _draw_loop(canvas: Canvas, arrow: Arrow, centre: NDArray, radius: float, size: float, crowd: list[Bbox]) -> None:
    ends = centre + radius * np.array([(-0.85, -0.5), (-0.85, 0.5)])
    _draw_arrow(canvas, arrow, ends[0], ends[1], 2.4, 0)
    _draw_label(canvas, arrow.text, size, centre[None] - (2.3 * radius, 0), crowd, sides=(-1,))


def _draw_label(
    canvas: Canvas, text: str, size: float, points: NDArray, crowd: list[Bbox], sides: tuple[int, ...] = (0, -1, 1)
) -> None:
    """Write a label on or beside its arrow, where it covers the least of the `crowd`, which it then joins."""
    lines = [line for part in text.split("\n") for line in _wrap(part, 20)]
    half = np.array([LETTER_WIDTH * max(map(len, lines)) + 1.5, 1.2 * len(lines)]) * size / 2
    centres = [point + half * (side, 0) for side in sides for point in points]

    def covered(box: Bbox) -> float:
        return sum(common.width * common.height for other in crowd if (common := Bbox.intersection(box, other)))

    crowd.append(min((Bbox([centre - half, centre + half]) for centre in centres), key=covered))
    x, y = crowd[-1].min + half
    canvas.write(x, y, "\n".join(lines), size, ha="center", bbox={"fc": PAPER, "ec": "none", "pad": 0.5})


def _wrap(text: str, letters: int) -> list[str]:
    return textwrap.wrap(text, max(letters, 6), max_lines=4, placeholder=" …", break_long_words=False)
