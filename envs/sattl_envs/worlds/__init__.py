"""The benchmarks. A world is a file in this folder and a line in `WORLDS`."""

from sattl.errors import require_known
from sattl_envs.worlds.minecraft import Minecraft
from sattl_envs.worlds.minigrid import MiniGrid
from sattl_envs.worlds.world import World

WORLDS: dict[str, World] = {"minecraft": Minecraft(), "minigrid": MiniGrid()}


def find_world(name: str) -> World:
    require_known("world", name, WORLDS)
    return WORLDS[name]
