"""The field's benchmarks: worlds that have no task of their own. One is a file, its kernel, and a line in `ARENAS`."""

from sattl.errors import require_known
from sattl_envs.arenas.arena import Arena
from sattl_envs.arenas.flatworld import FlatWorld
from sattl_envs.arenas.letters import LetterWorld
from sattl_envs.arenas.zones import Zones

ARENAS: dict[str, Arena] = {"letters": LetterWorld(), "flatworld": FlatWorld(), "zones": Zones()}


def find_arena(name: str) -> Arena:
    require_known("world", name, ARENAS)
    return ARENAS[name]
