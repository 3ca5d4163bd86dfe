"""Finds a run's source. A source is a subclass of `Source`, and a line in `SOURCES`."""

from sattl.errors import require_known
from sattl_agents.settings import Settings
from sattl_agents.sources.arena import ArenaSource
from sattl_agents.sources.given import Given
from sattl_agents.sources.grid.source import GridSource
from sattl_agents.sources.gym.following import GymFollowingSource
from sattl_agents.sources.gym.source import GymSource
from sattl_agents.sources.source import Source

SOURCES: list[type[Source]] = [GridSource, ArenaSource, GymSource, GymFollowingSource]


def source_kind(settings: Settings) -> type[Source]:
    if settings.world is not None:
        require_known("world", settings.world, [world for kind in SOURCES for world in kind.worlds()])
    return next(kind for kind in reversed(SOURCES) if kind.serves(settings))


def build_source(settings: Settings, given: Given | None = None) -> Source:
    return source_kind(settings)(settings, given or Given())
