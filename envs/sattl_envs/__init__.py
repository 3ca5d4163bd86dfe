"""Procedural worlds for tasks in temporal logic. Importing this registers them with Gymnasium."""

import gymnasium

from sattl.routes.generation import Generated
from sattl_envs.env import WorldEnv
from sattl_envs.levels.level import Level
from sattl_envs.vector import WorldVectorEnv
from sattl_envs.worlds import WORLDS
from sattl_envs.worlds.grid.tasks.families import Composite, Control
from sattl_envs.worlds.lookup import load_level, parse_level

__all__ = ["Composite", "Control", "Generated", "Level", "WorldEnv", "WorldVectorEnv", "load_level", "parse_level"]

for _name, _world in WORLDS.items():
    gymnasium.register(
        _world.env_id, "sattl_envs:WorldEnv", vector_entry_point="sattl_envs:WorldVectorEnv", kwargs={"world": _name}
    )
