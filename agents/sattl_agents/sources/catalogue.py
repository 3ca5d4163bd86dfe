"""Finds the source for each kind of world's settings."""

from sattl_agents.settings.grid import GridSettings
from sattl_agents.settings.worlds import EnvFollowerSettings, EnvTaskSettings, FollowerSettings, WorldSettings
from sattl_agents.sources.grid import GridSource
from sattl_agents.sources.simulated import FollowerSource, TaskSource
from sattl_agents.sources.source import Source
from sattl_agents.sources.user_code import UserCode

SOURCES: dict[type[WorldSettings], type[Source]] = {
    GridSettings: GridSource,
    FollowerSettings: FollowerSource,
    EnvFollowerSettings: FollowerSource,
    EnvTaskSettings: TaskSource,
}


def build_source(settings: WorldSettings, code: UserCode | None = None, threads: int | None = None) -> Source:
    """The source for these settings. The other arguments are as for `Source`."""
    return SOURCES[type(settings)](settings, code or UserCode(), threads or 1)
