"""The `rgb_array` rendering: the task, the map, the agent's view, and a legend."""

import textwrap
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from sattl_envs.engine.geometry import view_offsets
from sattl_envs.engine.snapshot import Snapshot
from sattl_envs.observations import Observations
from sattl_envs.rendering.legend import Entry, headline, legend, status
from sattl_envs.rendering.style import AGENT, FAINT, FLOOR, INK, PAPER, ROLES, STONE, font
from sattl_envs.worlds.world import WALL, Bytes, World

_WIDTH, _HEIGHT, _MARGIN, _TOP, _MAP = 800, 608, 16, 72, 484
_PANEL, _ROW = 2 * _MARGIN + _MAP, 21

Trail = Sequence[tuple[int, int]]  # the rows and columns where the agent has been


def draw_frame(snapshot: Snapshot, observation: Bytes, rewards: Sequence[float] = (), trail: Trail = ()) -> Bytes:
    """`rewards` are drawn as a strip of bars, the latest on the right, and `trail` as a line."""
    frame = Image.new("RGB", (_WIDTH, _HEIGHT), PAPER)
    pen, entries = ImageDraw.Draw(frame), legend(snapshot)
    pen.text((_MARGIN, 12), headline(snapshot), INK, font(20))
    pen.text((_MARGIN, 44), textwrap.shorten(f"Formula: {snapshot.formula}", 120), FAINT, font(13))
    frame.paste(_draw_map(snapshot, entries, trail), (_MARGIN, _TOP))
    pen.text((_MARGIN, _TOP + _MAP + 16), status(snapshot), INK, font(16))

    seen = Observations(snapshot.world, "pixels").from_rows(observation)
    pixels = (seen["image"] if isinstance(seen, dict) else seen).repeat(3, 0).repeat(3, 1)
    pen.text((_PANEL, _TOP), "What the agent sees", FAINT, font(13))
    frame.paste(Image.fromarray(pixels.squeeze()), (_PANEL, _TOP + 20))

    top = _TOP + 32 + len(pixels)
    room = (_TOP + _MAP - top) // _ROW - 1
    for index, entry in enumerate(list(entries.values())[:room]):
        frame.paste(_cell(snapshot.world, entry, _ROW - 1), (_PANEL, top + index * _ROW))
        text = f"{entry.name}: {entry.role}" if entry.role else entry.name
        pen.text((_PANEL + 28, top + index * _ROW + 2), text, INK if entry.role else FAINT, font(14))
    if len(entries) > room:
        pen.text((_PANEL, top + room * _ROW + 2), f"and {len(entries) - room} more", FAINT, font(13))
    _draw_rewards(pen, rewards)
    return np.array(frame)


def _draw_map(snapshot: Snapshot, entries: dict[int, Entry], trail: Trail) -> Image.Image:
    side = _MAP // snapshot.size
    image = Image.new("RGB", (side * snapshot.size,) * 2, PAPER)
    pen = ImageDraw.Draw(image)
    for (row, column), tile in np.ndenumerate(snapshot.grid):
        x, y = column * side, row * side
        pen.rectangle((x, y, x + side - 2, y + side - 2), STONE if tile == WALL else FLOOR)
        if tile in entries:
            image.paste(_cell(snapshot.world, entries[int(tile)], side - 1), (x, y))

    centre = (complex(*reversed(snapshot.position)) + 0.5 + 0.5j) * side
    ahead = -1j * 1j**snapshot.heading * side
    seen = view_offsets(snapshot.world.turns)[:, snapshot.heading].T + snapshot.position
    pen.rectangle([*seen.min(0)[::-1] * side, *(seen.max(0)[::-1] + 1) * side], None, AGENT, 2)
    if len(trail) > 1:
        pen.line(
            [((column + 0.5) * side, (row + 0.5) * side) for row, column in trail], AGENT, max(side // 10, 2), "curve"
        )
    if snapshot.world.turns:
        corners = [centre + ahead * corner for corner in (0.42, -0.34 + 0.36j, -0.34 - 0.36j)]
        pen.polygon([(corner.real, corner.imag) for corner in corners], AGENT, PAPER, 2)
    else:
        pen.circle((centre.real, centre.imag), 0.34 * side, AGENT, INK, 2)
    return image


def _cell(world: World, entry: Entry, side: int) -> Image.Image:
    """The object's icon in a frame of its role's colour or, if the world has no icons, its code on that colour."""
    image = Image.new("RGB", (side, side), ROLES[entry.role])
    icon = world.icon(entry.name)
    if icon is None:
        ImageDraw.Draw(image).text((side / 2, side / 2), entry.code, INK, font(max(side * 3 // 5, 1)), anchor="mm")
    else:
        border = max(side // 7, 1)
        image.paste(Image.fromarray(icon).resize((side - 2 * border,) * 2), (border, border))
    return image


def _draw_rewards(pen: ImageDraw.ImageDraw, rewards: Sequence[float]) -> None:
    level = _TOP + _MAP + 26
    if rewards:
        pen.text((_PANEL, level - 9), f"reward {rewards[-1]:+.2f}", INK, font(14))
    for index, reward in enumerate(rewards[-34:]):
        x, y = _PANEL + 96 + 5 * index, level - 18 * max(-1, min(reward, 1))
        colour = ROLES["reach"] if reward > 0 else ROLES["avoid"] if reward <= -1 else FAINT
        pen.rectangle((x, min(y, level), x + 3, max(y, level)), colour)
