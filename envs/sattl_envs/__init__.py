"""Procedural worlds for tasks in temporal logic. Importing this registers them with Gymnasium."""

import gymnasium

from sattl_envs.arenas import ARENAS
from sattl_envs.env import WorldEnv
from sattl_envs.levels.level import Level
from sattl_envs.levels.reading import load_level, parse_level
from sattl_envs.tasks.generated import Generated
from sattl_envs.tasks.sampling import Composite, Control
from sattl_envs.vector import WorldVectorEnv
from sattl_envs.worlds import WORLDS

__all__ = ["Composite", "Control", "Generated", "Level", "WorldEnv", "WorldVectorEnv", "load_level", "parse_level"]

for _table, _single, _vector in (
    (WORLDS, "sattl_envs:WorldEnv", "sattl_envs:WorldVectorEnv"),
    (ARENAS, "sattl_envs.arenas.env:ArenaEnv", "sattl_envs.arenas.vector:ArenaVectorEnv"),
):
    for _name, _world in _table.items():
        gymnasium.register(_world.env_id, _single, vector_entry_point=_vector, kwargs={"world": _name})
