"""A matplotlib figure that is drawn on in pixels, from the top left; and the colours of every picture."""

import io
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.image import BboxImage
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.transforms import Affine2D, Bbox, TransformedBbox
from numpy.typing import ArrayLike, NDArray

PAPER = "#ffffff"
INK = "#1f2430"
FAINT = "#667085"  # of lesser text
FLOOR = "#f2f4f7"
STONE = "#8a94a6"  # of walls
LIT = "#fde272"  # of the automaton's current state
ROLE_COLOURS = {"reach": "#12b76a", "avoid": "#f04438", "stay on": "#2e90fa", "other task": "#b692f6", "": FLOOR}

_DPI = 100
POINTS = 72 / _DPI  # in a pixel
LETTER_WIDTH = 0.56  # on average, over the size of the text


class Canvas:
    """A figure of so many pixels. What is drawn later lies on top, and what is not drawn on stays transparent."""

    def __init__(self, width: int, height: int) -> None:
        self.figure = Figure((width / _DPI, height / _DPI), _DPI, frameon=False)
        self.lengths = Affine2D().scale(1 / _DPI, -1 / _DPI) + self.figure.dpi_scale_trans
        self.places = Affine2D().translate(0, -height) + self.lengths

    def add(self, artist: Artist) -> None:
        """Draw any matplotlib artist. Its coordinates are pixels, unless it has a transform of its own."""
        if not artist.is_transform_set():
            artist.set_transform(self.places)
        artist.set_zorder(0)
        self.figure.add_artist(artist)

    def write(self, x: float, y: float, text: str, size: float, colour: str = INK, **style: Any) -> None:
        """Write text whose line has its middle at `y`."""
        self.add(Text(x, y, text, color=colour, va="center_baseline", size=size * POINTS, parse_math=False, **style))

    def line(self, points: ArrayLike, colour: str, width: float, **style: Any) -> None:
        """Join some points. One that is NaN leaves a gap."""
        self.add(Line2D(*np.transpose(points), color=colour, lw=width * POINTS, solid_capstyle="round", **style))

    def dots(self, points: ArrayLike, marker: Any, size: float, colour: str, rim: str = PAPER) -> None:
        """Put a matplotlib marker at each of some points."""
        if len(points := np.reshape(points, (-1, 2))):
            self.line(points, colour, 0, marker=marker, ms=size * POINTS, mec=rim, mew=min(size / 10, 2) * POINTS)

    def image(self, pixels: NDArray[np.uint8], x: float, y: float, scale: int) -> None:
        """Draw pixels, each `scale` times as large, from a top left corner."""
        box = Bbox.from_bounds(x, y, scale * pixels.shape[1], scale * len(pixels))
        image = BboxImage(TransformedBbox(box, self.places), interpolation="nearest")
        image.set_data(np.broadcast_to(pixels, (*pixels.shape[:2], 3)))
        self.add(image)

    def pixels(self) -> NDArray[np.uint8]:
        """The whole canvas, as red, green, blue and opacity."""
        agg = FigureCanvasAgg(self.figure)
        agg.draw()
        return np.asarray(agg.buffer_rgba())

    def file(self, kind: str, keeps_text: bool = False) -> bytes:
        """The whole canvas as "png", "svg" or "pdf". An SVG `keeps_text` as such, or else has it as outlines."""
        buffer = io.BytesIO()
        fonts: Any = {"pdf.fonttype": 42, "svg.fonttype": "none" if keeps_text else "path"}  # publishers refuse Type 3
        with rc_context(fonts):
            self.figure.savefig(buffer, format=kind, dpi=2 * _DPI)
        return buffer.getvalue()


def fitted(text: str, width: float, size: float) -> tuple[str, float]:
    """The text and its size: as small as need be, down to 10, and then cut short."""
    size = min(size, max(width / (LETTER_WIDTH * max(len(text), 1)), 10))
    room = round(width / (LETTER_WIDTH * size))
    return text if len(text) <= room else text[: room - 1] + "…", size
