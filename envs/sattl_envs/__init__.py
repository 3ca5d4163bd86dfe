"""Procedural worlds whose tasks are SATTL formulas. Importing this registers them with Gymnasium."""

import gymnasium

from sattl_envs.env import WorldEnv
from sattl_envs.tasks.sampling import Composite, Control
from sattl_envs.vector import WorldVectorEnv
from sattl_envs.worlds import WORLDS

__all__ = ["Composite", "Control", "WorldEnv", "WorldVectorEnv"]

for _name, _world in WORLDS.items():
    gymnasium.register(
        _world.env_id,
        entry_point="sattl_envs:WorldEnv",
        vector_entry_point="sattl_envs:WorldVectorEnv",
        kwargs={"world": _name},
    )
