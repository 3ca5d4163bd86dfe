"""The Minecraft-inspired world: compass moves, and instructions drawn as tiles above the view."""

import hashlib

import numpy as np

from sattl_envs.worlds.grid.engine.board import FIRST_OBJECT, FLOOR, Family
from sattl_envs.worlds.grid.grid import SYMBOLS, Bytes, Layout
from sattl_envs.worlds.grid.world import GridWorld
from sattl_envs.worlds.minecraft_icons import icons

_TRAIN = (
    *("axe", "sword", "grass", "soil", "mud", "stone", "lava", "water", "wood", "iron"),
    *("gold", "key", "door", "sand", "coal", "bridge", "bed", "rope", "torch", "shield"),
)
_VALIDATION = (
    *("apple", "arrow", "boat", "bone", "book", "bow", "bread", "brick"),
    *("bucket", "cactus", "carrot", "chest", "clay", "clock", "compass"),
)
_TEST = (
    *("anvil", "diamond", "egg", "emerald", "feather", "fence", "fish", "flint", "flower", "furnace"),
    *("glass", "gravel", "helmet", "ice", "ladder", "melon", "pickaxe", "pumpkin", "snow", "wool"),
)
_POOLS = {"train": _TRAIN, "validation": _VALIDATION, "test": _TEST, "pretrain": _TRAIN + _VALIDATION}
_SIDE = 9


class Minecraft(GridWorld):
    """55 objects, whose tiles are fixed noise, so that nothing in one tile tells of another."""

    name = "minecraft"
    env_id = "sattl/Minecraft-v0"
    actions = ("up", "right", "down", "left")
    objects = _TRAIN + _VALIDATION + _TEST
    splits = tuple(_POOLS)
    maps = ("default", "authors")
    turns = False
    beyond = FLOOR
    signs = (0, 3, 6, 9)
    until = 5

    def pool(self, split: str, family: Family) -> tuple[str, ...]:
        return _POOLS[split]

    def horizon(self, size: int) -> int:
        return 300 if size <= 7 else 1000

    def layout(self, size: int, maps: str) -> Layout:
        return Layout(
            goals=(1, 1),
            hazards=(5, 14),
            distractors=(3, 14),
            exits=(1, 2),
            follow_distractors=(3, 19),
            walk=(2, 2 * (size - 2) + 1),
            palette=(3, 7),
            tries=True,
            crowded=maps == "authors",
        )

    def symbol(self, name: str) -> int:
        return FIRST_OBJECT + len(self.objects) + SYMBOLS.index(name)

    def spell(self, name: str) -> tuple[int, ...]:
        return (self.tile(name),)

    def icon(self, name: str) -> Bytes | None:
        return icons().get(name)

    def draw_tiles(self) -> Bytes:
        """A tile's bitmap comes from a hash of its name, which no library upgrade can change."""
        plain = bytes([0] * _SIDE**2 + [200] * _SIDE**2)
        names = ("agent", *self.objects, *SYMBOLS)
        noise = b"".join(hashlib.shake_128(name.encode()).digest(_SIDE**2) for name in names)
        return np.frombuffer(plain + noise, np.uint8).reshape(-1, _SIDE, _SIDE, 1)
