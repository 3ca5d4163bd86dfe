"""The worlds. One is a subclass of `World` in a file of this folder, and a line in `WORLDS`.

A user's Gymnasium environment is a `GymnasiumWorld`, which is made from that environment and so needs no line.
"""

from sattl_envs.worlds.flatworld import FlatWorld
from sattl_envs.worlds.letters import LetterWorld
from sattl_envs.worlds.minecraft import Minecraft
from sattl_envs.worlds.minigrid import MiniGrid
from sattl_envs.worlds.warehouse import Warehouse
from sattl_envs.worlds.world import WORLDS, find_world
from sattl_envs.worlds.zones import NonMyopicZones, Zones

__all__ = ["WORLDS", "find_world"]

WORLDS |= {
    "minecraft": Minecraft(),
    "minigrid": MiniGrid(),
    "letters": LetterWorld(),
    "flatworld": FlatWorld(),
    "zones": Zones(),
    "zones-nm": NonMyopicZones(),
    "warehouse": Warehouse(),
}
