"""The paper's MiniGrid benchmark: an agent that turns, coloured shapes, and instructions as text."""

import numpy as np

from sattl_envs.worlds.grid.engine.board import WALL, Family
from sattl_envs.worlds.grid.grid import SYMBOLS, Bytes, Layout
from sattl_envs.worlds.grid.world import GridWorld

COLOURS = {
    "red": (255, 0, 0),
    "green": (0, 255, 0),
    "blue": (0, 0, 255),
    "purple": (112, 39, 195),
    "yellow": (255, 255, 0),
    "grey": (100, 100, 100),
    "cyan": (0, 255, 255),
    "forest": (41, 147, 30),
    "gold": (218, 178, 32),
    "orange": (255, 112, 0),
    "pink": (255, 0, 255),
}
SHAPES = ("ball", "ring", "lava", "tile", "key", "box", "star", "rhombus")

# Appendix B's sets. Reach tasks hold out C2 and F2; the other families hold out C4 and F4.
_C2 = {"purple", "cyan", "gold"}
_F2 = {"ring", "star"}
_C4 = {"grey", "forest", "orange"}
_F4 = {"lava", "key"}
_C1 = set(COLOURS) - _C2
_F1 = set(SHAPES) - _F2
_C3 = set(COLOURS) - _C4
_F3 = set(SHAPES) - _F4
_POOLS = {  # for reach tasks, and for the others
    "train": ((_C1, _F1), (_C3, _F3)),
    "validation": ((_C2, _F4), (_C2, _F4)),
    "test": ((_C2, _F2), (_C4, _F4)),
    "novel": ((_C4, _F2), (_C4, _F2)),
    "pretrain": ((_C1, _F1), (_C3, _F3)),
}


class MiniGrid(GridWorld):
    """88 objects, each a colour and a shape, with the splits of the paper's Appendix B."""

    name = "minigrid"
    env_id = "sattl/MiniGrid-v0"
    actions = ("left", "right", "forward")
    objects = tuple(f"{colour}_{shape}" for colour in COLOURS for shape in SHAPES)
    splits = tuple(_POOLS)
    turns = True
    beyond = WALL
    vocabulary = ("", *SYMBOLS, *COLOURS, *SHAPES)
    early_sizes = {7: 0.7, 8: 0.1, 9: 0.1, 10: 0.1}  # noqa: RUF012
    signs = (0, 4, 8, 12)
    until = 7

    def pool(self, split: str, family: Family) -> tuple[str, ...]:
        colours, shapes = _POOLS[split][family != Family.REACH]
        return tuple(f"{c}_{s}" for c in COLOURS if c in colours for s in SHAPES if s in shapes)

    def horizon(self, size: int) -> int:
        return (7 if size < 16 else 4) * size**2

    def layout(self, size: int, maps: str) -> Layout:
        inside = size - 2  # cells a side, within the wall
        hazards = inside**2 // 3
        distractors = 2 * inside
        exits = max(inside // 5, 2) - 1
        return Layout(
            goals=(1, 2),
            hazards=(hazards, hazards),
            distractors=(distractors, distractors),
            exits=(exits, exits),
            follow_distractors=(distractors, distractors),
            paving=inside**2 // 2,
        )

    def symbol(self, name: str) -> int:
        return self.vocabulary.index(name)

    def spell(self, name: str) -> tuple[int, ...]:
        return tuple(map(self.vocabulary.index, name.split("_")))

    def icon(self, name: str) -> Bytes:
        from sattl_envs.worlds.minigrid_tiles import paint

        colour, shape = name.split("_")
        image = np.full((48, 48, 4), (0, 0, 0, 255), np.uint8)
        paint(image[..., :3], shape, COLOURS[colour])
        return image

    def draw_tiles(self) -> Bytes:
        from sattl_envs.worlds.minigrid_tiles import draw_atlas  # importing minigrid loads pygame

        return draw_atlas(list(COLOURS.values()), SHAPES)
