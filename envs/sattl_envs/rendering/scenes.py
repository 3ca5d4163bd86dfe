"""An arena as a picture and as text."""

import cmath
import textwrap
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageColor, ImageDraw

from sattl.logic.syntax import Task
from sattl_envs.arenas.arena import Mark, Scene
from sattl_envs.rendering.legend import roles_in
from sattl_envs.rendering.style import FAINT, FLOOR, INK, PAPER, ROLES, STONE, font
from sattl_envs.worlds.world import Bytes

_MARGIN, _TOP, _MAP = 16, 72, 480
_FINER = 2  # the map is drawn this many times too large, to smooth its edges
_TEXT_CELLS = 25  # per side, for an arena that is no grid


class Caption(NamedTuple):
    headline: str
    formula: str
    task: Task | None
    status: str


def draw_scene(scene: Scene, caption: Caption, trail: Sequence[tuple[float, float]] = ()) -> Bytes:
    """A disc has its atom's colour, if that is one, and otherwise its name. Its rim or its fill says its role."""
    frame = Image.new("RGB", (_MAP + 2 * _MARGIN, _TOP + _MAP + 40), PAPER)
    pen = ImageDraw.Draw(frame)
    pen.text((_MARGIN, 12), textwrap.shorten(caption.headline, 56, placeholder=" ..."), INK, font(18))
    pen.text((_MARGIN, 44), textwrap.shorten(caption.formula, 80, placeholder=" ..."), FAINT, font(13))
    frame.paste(_draw_map(scene, roles_in(caption.task), trail).reduce(_FINER), (_MARGIN, _TOP))
    pen.text((_MARGIN, _TOP + _MAP + 10), caption.status, INK, font(16))
    return np.array(frame)


def write_scene(scene: Scene, caption: Caption) -> str:
    """Each cell has the initial of the smallest disc over its centre."""
    count = scene.cells or _TEXT_CELLS
    centres = (np.arange(count) + 0.5) * 2 * scene.edge / count - scene.edge
    marks = sorted(scene.marks, key=lambda mark: mark.radius)
    cells = [[next((m.atom[0] for m in marks if _covers(m, x, -y)), ".") for x in centres] for y in centres]
    x, y = scene.position
    cells[abs(centres + y).argmin()][abs(centres - x).argmin()] = "@"
    names = "".join(f"   {atom[0]} {atom}" for atom in dict.fromkeys(mark.atom for mark in scene.marks) if atom[1:])
    return "\n".join([caption.headline, caption.status, *map(" ".join, cells), f"@ agent{names}", ""])


def _covers(mark: Mark, x: float, y: float) -> bool:
    return abs(complex(x - mark.x, y - mark.y)) < mark.radius


def _draw_map(scene: Scene, roles: dict[str, str], trail: Sequence[tuple[float, float]]) -> Image.Image:
    side = _MAP * _FINER
    image, scale = Image.new("RGB", (side, side), FLOOR), side / (2 * scene.edge)
    pen = ImageDraw.Draw(image, "RGBA")

    def at(x: float, y: float) -> tuple[float, float]:
        return side / 2 + x * scale, side / 2 - y * scale

    for line in range(1, scene.cells):
        pen.line([(line * scale, 0), (line * scale, side)], PAPER, 4)
        pen.line([(0, line * scale), (side, line * scale)], PAPER, 4)
    for atom, x, y, radius in scene.marks:
        role = roles.get(atom, "")
        if atom in ImageColor.colormap:
            pen.circle(at(x, y), radius * scale, (*ImageColor.getrgb(atom)[:3], 130))
            pen.text(at(x, y), role, INK, font(13 * _FINER), anchor="mm")
        else:
            pen.circle(at(x, y), radius * scale, ROLES[role])
            pen.text(at(x, y), atom, INK, font(int(radius * scale)), anchor="mm")
    for before, after in pairwise(trail):
        if abs(complex(*before) - complex(*after)) < scene.edge:  # not across a torus's edge
            pen.line([at(*before), at(*after)], INK, 2 * _FINER)
    pen.circle(at(*scene.position), 8 * _FINER, INK, PAPER, 2 * _FINER)
    if scene.heading is not None:
        nose = complex(*scene.position) + cmath.rect(20 * _FINER / scale, scene.heading)
        pen.line([at(*scene.position), at(nose.real, nose.imag)], INK, 4 * _FINER)
    pen.rectangle((0, 0, side - 1, side - 1), None, STONE, 0 if scene.cells else 2 * _FINER)
    return image
