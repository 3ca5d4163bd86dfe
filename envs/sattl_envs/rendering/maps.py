"""The map: the ground, and the agent's way over it."""

import cmath
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from matplotlib.patches import Rectangle
from matplotlib.patheffects import withStroke
from numpy.typing import ArrayLike, NDArray

from sattl.display.canvas import FAINT, FLOOR, INK, PAPER, POINTS, ROLE_COLOURS, STONE, Canvas
from sattl_envs.rendering.marks import SQUARE, draw_marks, stamp, tint_of
from sattl_envs.rendering.moments import Ground, Moment, Region, Roles, Scene

SIGNS = {  # each one's marker, colour and rim. The agent is black, as no role and no coloured atom is.
    "agent": ("o", INK, PAPER),
    "start": ("o", PAPER, INK),
    "task done": ("*", ROLE_COLOURS["reach"], INK),
    "violation": ("X", ROLE_COLOURS["avoid"], INK),
}


class Map:
    """A square of the canvas, which shows some ground."""

    def __init__(self, canvas: Canvas, ground: Ground, x: float, y: float, side: float) -> None:
        self._canvas = canvas
        self._ground = ground
        self._side = side
        self._centre = np.array([x, y]) + side / 2
        self._scale = side / (2 * ground.edge)

    def draw_ground(self, roles: Roles) -> None:
        """The floor, the walls, the lines of a grid, and each atom's marks in the colour of its role."""
        canvas = self._canvas
        ground = self._ground
        stamp(canvas, SQUARE, self._centre, self._side, FLOOR, STONE, 0 if ground.cells else 1.5)
        if ground.walls:
            stamp(canvas, SQUARE, self.at(ground.walls), self._scale, STONE)
        for line in np.arange(1, ground.cells) - ground.edge:
            ends = np.array([(line, -ground.edge), (line, ground.edge)])
            canvas.line([*self.at(ends), (np.nan, np.nan), *self.at(ends[:, ::-1])], PAPER, min(self._scale / 30, 1))
        for region in ground.regions:
            self._draw_region(region, dict(roles)[region.atom])
        alike = defaultdict(list)
        for atom, x, y, radius in ground.marks:
            alike[atom, radius].append((x, y))
        for (atom, radius), centres in alike.items():
            draw_marks(canvas, ground, atom, dict(roles)[atom], self.at(centres), 2 * radius * self._scale - 1)

    def draw_way(self, history: Sequence[Moment]) -> None:
        """The path, with its start, its completed tasks and its violations; then the agent, and what it can see."""
        now = history[-1]
        size = float(np.clip(0.45 * self._scale, 9, 24)) if self._ground.cells else 16
        if now.view:
            corner, opposite = self.at(np.clip(now.view.corners, -self._ground.edge, self._ground.edge))
            self._canvas.add(Rectangle(corner, *opposite - corner, fill=False, ec=INK, ls=(0, (3, 3)), lw=1))
        scenes = [moment.scene for moment in history if isinstance(moment.scene, Scene)]
        points = self.at([scene.position for scene in scenes])
        halo = [withStroke(linewidth=size / 5.5 * POINTS, foreground=PAPER)]
        self._canvas.line(self.unwrapped(points), INK, size / 10, path_effects=halo)
        draw_sign(self._canvas, "start", points[0], 0.55 * size)
        self._draw_agent(points[-1], scenes[-1].heading, size)
        if carried := scenes[-1].carried:
            x, y = points[-1]
            self._canvas.write(x, y - 1.1 * size, " + ".join(carried), 12, ha="center", path_effects=halo)
        aside = 0.6 * size if self._ground.cells else 0  # in a grid, a sign stands beside the icon and not on it
        corners = points[1:] + np.array([aside, -aside])
        violated = [after.violations > before.violations for before, after in pairwise(history)]
        completed = [after.completed > before.completed for before, after in pairwise(history)]
        draw_sign(self._canvas, "violation", np.unique(corners[violated], axis=0), 0.85 * size)
        draw_sign(self._canvas, "task done", corners[completed], 1.2 * size)

    def _draw_region(self, region: Region, role: str) -> None:
        corner, opposite = self.at(region[1:])
        rim = ROLE_COLOURS[role] if role else STONE
        self._canvas.add(Rectangle(corner, *opposite - corner, fc=tint_of(role), ec=rim, lw=2 * POINTS))
        x, y = (corner + opposite) / 2
        self._canvas.write(x, y, region.atom, 14, FAINT, ha="center")

    def unwrapped(self, points: NDArray) -> list[NDArray]:
        """A line through some pixels. A step over a torus's edge leaves on one side and enters on the other."""
        line = [points[0]]
        for before, after in pairwise(points):
            if (jump := self._side * np.round((after - before) / self._side)).any():
                line += [(before + after - jump) / 2, before * np.nan, (before + after + jump) / 2]
            line.append(after)
        return line

    def _draw_agent(self, point: NDArray, heading: float | None, size: float) -> None:
        if heading is None:
            draw_sign(self._canvas, "agent", point, size)
        else:
            corners = [cmath.rect(1, heading) * corner for corner in (1, -0.8 + 0.8j, -0.4, -0.8 - 0.8j, 1)]
            self._canvas.dots(point, [(corner.real, corner.imag) for corner in corners], 1.25 * size, INK)

    def at(self, points: ArrayLike) -> NDArray:
        """Where some points of the ground lie on the canvas."""
        return self._centre + self._scale * np.reshape(points, (-1, 2)) * (1, -1)


def draw_sign(canvas: Canvas, name: str, points: ArrayLike, size: float) -> None:
    """Put one of `SIGNS` at each of some points."""
    marker, colour, rim = SIGNS[name]
    canvas.dots(points, marker, size, colour, rim)
