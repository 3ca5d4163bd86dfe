"""The field's benchmarks: worlds that have no task of their own. One is a file, its kernel, and a line in `ARENAS`."""

from sattl_envs.arenas.arena import ARENAS, find_arena
from sattl_envs.arenas.flatworld import FlatWorld
from sattl_envs.arenas.letters import LetterWorld
from sattl_envs.arenas.zones import Zones

__all__ = ["ARENAS", "find_arena"]

ARENAS |= {"letters": LetterWorld(), "flatworld": FlatWorld(), "zones": Zones()}
