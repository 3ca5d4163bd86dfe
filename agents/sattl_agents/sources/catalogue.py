"""Finds a run's source. A source is a subclass of `Source`, and a line in `SOURCES`."""

from sattl.errors import require_known
from sattl_agents.settings import Settings
from sattl_agents.sources.given import Given
from sattl_agents.sources.grid.source import GridSource
from sattl_agents.sources.gym.source import GymSource
from sattl_agents.sources.source import Source

SOURCES: list[type[Source]] = [GridSource, GymSource]


def source_kind(settings: Settings) -> type[Source]:
    kinds = {world: kind for kind in SOURCES for world in kind.worlds()}
    if settings.world is not None:
        require_known("world", settings.world, [world for world in kinds if world])
    return kinds[settings.world]


def build_source(settings: Settings, given: Given | None = None) -> Source:
    return source_kind(settings)(settings, given or Given())
