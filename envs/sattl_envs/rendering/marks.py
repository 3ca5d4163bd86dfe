"""How an atom looks, on the map and in the legend."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from matplotlib.collections import PathCollection
from matplotlib.colors import CSS4_COLORS, to_rgb
from matplotlib.path import Path
from matplotlib.transforms import Affine2D
from numpy.typing import ArrayLike, NDArray

from sattl.display.canvas import FLOOR, INK, LETTER_WIDTH, POINTS, ROLE_COLOURS, STONE, Canvas
from sattl_envs.rendering.moments import Ground

SQUARE = Path.unit_rectangle().transformed(Affine2D().translate(-0.5, -0.5))
_DISC = Path.circle(radius=0.5)


def draw_marks(canvas: Canvas, ground: Ground, atom: str, role: str, centres: ArrayLike, side: float) -> None:
    """Draw an atom at each of the centres, with a rim in the colour of its role.

    It is shown by its icon; or by a square, if it is a region; or by a disc of its colour, if it names one;
    or else by its name.
    """
    rim = ROLE_COLOURS[role]
    width = min(side / 12, 4) if role else 0
    tint = tint_of(role)
    if shapes := _icon(ground.icon, atom):
        stamp(canvas, SQUARE, centres, side - width, tint, rim, width)
        for colour, path in shapes:
            stamp(canvas, path, centres, 0.72 * side, colour, colour, min(side / 120, 0.3))  # a rim hides the seams
    elif any(atom == region.atom for region in ground.regions):
        stamp(canvas, SQUARE, centres, side - width, tint, rim if role else STONE, width or 1)
    elif atom in CSS4_COLORS:
        stamp(canvas, _DISC, centres, side - width, (*to_rgb(atom), 0.5), rim, width)
    else:
        stamp(canvas, _DISC, centres, side - width, tint, rim if role else STONE, width or 1)
        for x, y in np.reshape(centres, (-1, 2)):
            canvas.write(x, y, atom, side * min(0.55, 0.8 / (LETTER_WIDTH * len(atom))), INK, ha="center")


def tint_of(role: str) -> NDArray:
    """A role's colour, pale enough to be written on."""
    return 0.3 * np.array(to_rgb(ROLE_COLOURS[role])) + 0.7 * np.array(to_rgb(FLOOR))


def stamp(
    canvas: Canvas, path: Path, centres: ArrayLike, side: float, fill: Any, rim: Any = "none", width: float = 0
) -> None:
    """Draw a shape, whose own side is 1, at each of the centres."""
    shapes = PathCollection([path], offsets=np.reshape(centres, (-1, 2)), offset_transform=canvas.places)
    shapes.set(facecolor=[fill], edgecolor=[rim], linewidth=width * POINTS, joinstyle="miter")
    shapes.set_transform(Affine2D().scale(side) + canvas.lengths)
    canvas.add(shapes)


@lru_cache(maxsize=256)
def _icon(source: object, atom: str) -> Sequence[tuple[tuple[float, ...], Path]]:
    """A shape for each of its colours, made of runs of pixels, so that it is sharp at any size."""
    pixels = source(atom) if callable(source) else None
    if pixels is None:
        return []
    shapes = []
    for colour in np.unique(pixels[pixels[..., 3] > 0], axis=0):
        rows, columns = np.diff((pixels == colour).all(2), prepend=False, append=False).nonzero()
        top = rows[::2]
        left = columns[::2]
        right = columns[1::2]
        corners = np.array([[left, top], [right, top], [right, top + 1], [left, top + 1]]).transpose(2, 0, 1)
        shapes.append((tuple(colour / 255), Path.make_compound_path_from_polys(corners / len(pixels) - 0.5)))
    return shapes
