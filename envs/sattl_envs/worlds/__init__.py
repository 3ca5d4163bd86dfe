"""The paper's grid worlds. A world is a file in this folder and a line in `WORLDS`."""

from sattl_envs.worlds.minecraft import Minecraft
from sattl_envs.worlds.minigrid import MiniGrid
from sattl_envs.worlds.world import WORLDS, find_world

__all__ = ["WORLDS", "find_world"]

WORLDS |= {"minecraft": Minecraft(), "minigrid": MiniGrid()}
