"""All the settings as the one flat list that users see: flags, keys of a TOML file and keywords of `train`."""

from sattl_agents.settings.algorithms import ActorCriticSettings, AlgorithmSettings, EpisodicSettings, PpoSettings
from sattl_agents.settings.grid import GridSettings
from sattl_agents.settings.network import NetworkSettings
from sattl_agents.settings.replay import ReplaySettings
from sattl_agents.settings.run import RunSettings
from sattl_agents.settings.tables import Group
from sattl_agents.settings.worlds import (
    EnvFollowerSettings,
    EnvSettings,
    EnvTaskSettings,
    FollowerSettings,
    SimulatedSettings,
    WorldSettings,
)

GROUPS: tuple[type[Group], ...] = (  # in the order of `sattl train --help`
    RunSettings,
    WorldSettings,
    GridSettings,
    EnvSettings,
    EnvTaskSettings,
    EnvFollowerSettings,
    SimulatedSettings,
    FollowerSettings,
    AlgorithmSettings,
    ActorCriticSettings,
    PpoSettings,
    EpisodicSettings,
    ReplaySettings,
    NetworkSettings,
)

# By name, the group that declares each setting.
HOMES = {name: group for group in GROUPS for name in group.__annotations__ if name in group.model_fields}
DEFAULTS = {name: group.model_fields[name].default for name, group in HOMES.items()}
