"""MiniGrid's tiles, drawn with its rendering functions. Its tables and tile cache are left alone."""

import math
from collections.abc import Sequence
from functools import cache
from itertools import product

import numpy as np
from minigrid.core.world_object import Ball, Box, Key, Lava, Wall
from minigrid.utils import rendering as draw

from sattl_envs.worlds.grid.grid import Bytes

_SIDE = 8
_SUBDIVISIONS = 3
_STOCK = {"ball": Ball("red"), "key": Key("red"), "box": Box("red"), "lava": Lava()}


def paint(image: Bytes, shape: str, colour: Sequence[int]) -> None:
    """Draw a shape onto a square image of any size."""
    stencil = _stencil(shape, len(image))
    image[stencil == 0] = 0
    image[stencil == 255] = colour


def draw_atlas(colours: Sequence[Sequence[int]], shapes: Sequence[str]) -> Bytes:
    """Floor, wall, agent, then each shape in each colour; highlighted, as MiniGrid shows a view."""
    floor = np.zeros((_SIDE * _SUBDIVISIONS, _SIDE * _SUBDIVISIONS, 3), np.uint8)
    draw.fill_coords(floor, draw.point_in_rect(0, 0.031, 0, 1), (100, 100, 100))
    draw.fill_coords(floor, draw.point_in_rect(0, 1, 0, 0.031), (100, 100, 100))
    tiles = np.stack([floor] * (3 + len(colours) * len(shapes)))
    Wall().render(tiles[1])
    pointer = draw.point_in_triangle((0.12, 0.19), (0.87, 0.50), (0.12, 0.81))
    draw.fill_coords(tiles[2], draw.rotate_fn(pointer, cx=0.5, cy=0.5, theta=0.5 * math.pi * 3), (255, 0, 0))
    for tile, (colour, shape) in zip(tiles[3:], product(colours, shapes), strict=True):
        paint(tile, shape, colour)
    for tile in tiles:
        draw.highlight_img(tile)
    return np.stack([draw.downsample(tile, _SUBDIVISIONS) for tile in tiles]).astype(np.uint8)


@cache
def _stencil(shape: str, side: int) -> Bytes:
    """255 where a shape has its colour, 0 where it is black, and 1 where it leaves the floor."""
    image = np.ones((side, side, 3), np.uint8)
    ink = (255, 255, 255)
    if shape in _STOCK:
        _STOCK[shape].render(image)
    elif shape == "ring":
        draw.fill_coords(image, draw.point_in_circle(0.5, 0.5, 0.40), ink)
        draw.fill_coords(image, draw.point_in_circle(0.5, 0.5, 0.22), (0, 0, 0))
    elif shape == "tile":
        draw.fill_coords(image, draw.point_in_rect(0.12, 0.88, 0.12, 0.88), ink)
    elif shape == "star":
        draw.fill_coords(image, draw.point_in_triangle((0.5, 0.04), (0.1, 0.73), (0.9, 0.73)), ink)
        draw.fill_coords(image, draw.point_in_triangle((0.5, 0.96), (0.1, 0.27), (0.9, 0.27)), ink)
    else:
        draw.fill_coords(image, lambda x, y: abs(x - 0.5) / 0.28 + abs(y - 0.5) / 0.46 <= 1, ink)
    return image[..., 0]
