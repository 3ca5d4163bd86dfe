"""The layout of a picture: the task, the map, the agent's view, the legend and, if asked, the automaton.

A user's environment has its own frame in place of the map, the view and the legend; or nothing, if it cannot draw.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from matplotlib.patches import Rectangle
from PIL import Image

from sattl.display.canvas import FAINT, INK, PAPER, ROLE_COLOURS, Canvas, fitted
from sattl.logic.labels import format_trace
from sattl_envs.rendering.automaton import Diagram, draw_diagram
from sattl_envs.rendering.frames import SIDE, pixels_of
from sattl_envs.rendering.legend import draw_legend
from sattl_envs.rendering.maps import Map
from sattl_envs.rendering.moments import AgentView, Ground, Moment, Pixels, Roles, Scene, roles_at

_WIDTH = 800  # without the automaton. All lengths are in pixels.
_HEIGHT = 608
_MARGIN = 16
_TOP = 72  # where the map begins, below the task
_MAP = SIDE
_AUTOMATON = 320  # its width
_PANEL = 2 * _MARGIN + _MAP  # the left edge of the view and the legend
_STATUS = _TOP + _MAP + 26  # the line of counts and rewards
_VIEW = 150  # the most height for the view
_BARS = 34  # the rewards that are shown


class _Backdrop(NamedTuple):
    """What changes only with the task."""

    headline: str
    formula: str
    ground: Ground | None
    roles: Roles
    rows: tuple[str, ...]  # of the view
    view_size: tuple[int, int]  # its height and width
    diagram: Diagram | None
    width: int
    left: int  # the width of all that stands to the left of the automaton


def draw_still(history: Sequence[Moment], diagram: Diagram | None) -> Canvas:
    """The last moment of a history, with the path that led to it, as a figure that is sharp at any size."""
    canvas = _draw_backdrop(_backdrop_of(history, diagram))
    _draw_moment(canvas, history)
    return canvas


def draw_frame(history: Sequence[Moment], diagram: Diagram | None = None) -> Pixels:
    """`draw_still` as pixels, and quicker where frames share their backdrop."""
    backdrop = _backdrop_of(history, diagram)
    canvas = Canvas(backdrop.width, _HEIGHT)
    _draw_moment(canvas, history)
    frame = Image.alpha_composite(_backdrop_image(backdrop), Image.fromarray(canvas.pixels()))
    return np.array(frame.convert("RGB"))


def _zoom(view: AgentView) -> int:
    return max(_VIEW // len(view.pixels), 1)


def _backdrop_of(history: Sequence[Moment], diagram: Diagram | None) -> _Backdrop:
    now = history[-1]
    formula = f"Formula: {now.progress.formula}" if now.progress and now.progress.formula else ""
    rows = now.view.rows if now.view else ()
    height, width = _zoom(now.view) * np.array(now.view.pixels.shape[:2]) if now.view else (0, 0)
    if isinstance(now.scene, Scene):
        ground, left = now.scene.ground, _WIDTH
    else:
        ground, left = None, _PANEL if now.scene.png else 0
    whole = max(left + _AUTOMATON, _WIDTH) if diagram else _WIDTH
    return _Backdrop(now.headline, formula, ground, roles_at(history), rows, (height, width), diagram, whole, left)


@lru_cache(maxsize=4)
def _backdrop_image(backdrop: _Backdrop) -> Image.Image:
    return Image.fromarray(_draw_backdrop(backdrop).pixels())


def _draw_backdrop(backdrop: _Backdrop) -> Canvas:
    width = backdrop.width
    canvas = Canvas(width, _HEIGHT)
    canvas.add(Rectangle((0, 0), width, _HEIGHT, color=PAPER))
    canvas.write(_MARGIN, 24, *fitted(backdrop.headline, width - 2 * _MARGIN, 20))
    canvas.write(_MARGIN, 52, *fitted(backdrop.formula, width - 2 * _MARGIN, 13), FAINT)
    if backdrop.ground:
        Map(canvas, backdrop.ground, _MARGIN, _TOP, _MAP).draw_ground(backdrop.roles)
        _draw_panel(canvas, backdrop, backdrop.ground)
    if backdrop.diagram:
        left = backdrop.left + _MARGIN
        draw_diagram(canvas, backdrop.diagram, left, _TOP, width - left - _MARGIN, _MAP)
    return canvas


def _draw_panel(canvas: Canvas, backdrop: _Backdrop, ground: Ground) -> None:
    """What stands beside a map: the captions of the agent's view, and the legend."""
    top = _TOP
    if backdrop.rows:
        canvas.write(_PANEL, top + 8, "What the agent sees (dashed on the map)", 12, FAINT)
        row_height = backdrop.view_size[0] // len(backdrop.rows)
        left = _PANEL + backdrop.view_size[1] + 8
        top += 20
        for text in backdrop.rows:
            canvas.write(left, top + row_height / 2, *fitted(text, _WIDTH - left - 4, 11), INK)
            top += row_height
        top += 4
    draw_legend(canvas, ground, backdrop.roles, _PANEL, top, _WIDTH - _PANEL - 4, _TOP + _MAP - top)


def _draw_moment(canvas: Canvas, history: Sequence[Moment]) -> None:
    now = history[-1]
    if isinstance(now.scene, Scene):
        Map(canvas, now.scene.ground, _MARGIN, _TOP, _MAP).draw_way(history)
    else:
        if now.scene.png:
            canvas.image(pixels_of(now.scene.png), _MARGIN, _TOP, 1)
        if now.label:
            canvas.write(_MARGIN, _STATUS + 16, *fitted(f"label {format_trace([now.label])}", _MAP, 13), FAINT)
    canvas.write(_MARGIN, _STATUS, now.status, 15)
    if now.view:
        canvas.image(now.view.pixels, _PANEL, _TOP + 20, _zoom(now.view))
    rewards = np.diff([moment.total_reward for moment in history[-_BARS - 1 :]]).round(9)
    if now.progress and len(rewards):
        canvas.write(_PANEL, _STATUS, f"reward {rewards[-1]:+.2f}", 13)
        kinds = {FAINT: (rewards > -1) & (rewards <= 0), ROLE_COLOURS["reach"]: rewards > 0}
        for colour, chosen in (kinds | {ROLE_COLOURS["avoid"]: rewards <= -1}).items():
            lefts = _PANEL + 100 + 5 * np.flatnonzero(chosen)
            tops = _STATUS - 18 * rewards[chosen].clip(-1, 1)
            if chosen.any():
                heights = np.column_stack([np.full_like(tops, _STATUS), tops, np.nan * tops])  # a gap after each bar
                canvas.line(np.column_stack([lefts.repeat(3), heights.ravel()]), colour, 3)
