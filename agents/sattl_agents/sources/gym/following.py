"""A user's own environment as a source for an agent that follows any formula."""

import math
from collections.abc import Collection
from contextlib import closing
from typing import Any

from gymnasium import spaces

from sattl.errors import SattlError
from sattl.following.alphabet import Alphabet
from sattl.wrappers.flattening import Flattening
from sattl_agents.settings import Settings
from sattl_agents.sources.following.encoder import Places
from sattl_agents.sources.following.source import FollowingSource
from sattl_agents.sources.following.spaces import FollowingSpaces
from sattl_agents.sources.given import Given
from sattl_agents.sources.gym.copies import running
from sattl_agents.sources.gym.environment import Environment
from sattl_agents.sources.gym.source import WIDTH
from sattl_agents.sources.gym.walkers import GymWalkers
from sattl_agents.spaces import Spaces

_MOST_LABELS = _MOST_PLACES = 256


class GymFollowingSource(FollowingSource):
    width = WIDTH

    def __init__(self, settings: Settings, given: Given) -> None:
        super().__init__(settings, given)
        self._environment = Environment(settings, given)
        with running("the environment"), closing(self._environment.make()[0]) as probe:
            self.spaces = _spaces(probe.observation_space, probe.action_space, settings)

    @staticmethod
    def worlds() -> Collection[str]:
        return ()

    @classmethod
    def serves(cls, settings: Settings) -> bool:
        return bool(settings.env and settings.window)

    @classmethod
    def restore_spaces(cls, stored: Spaces, settings: Settings) -> Spaces:
        own = {key: space for key, space in stored.observation.items() if key != "tasks"}
        return _spaces(spaces.Dict(own), stored.action, settings)

    def open_walkers(self, count: int) -> GymWalkers:
        return GymWalkers(self._environment, self.spaces, count)

    def count_torch_threads(self) -> int:
        return self._environment.count_torch_threads(super().count_torch_threads())


def _spaces(observation: spaces.Space, action: spaces.Space, settings: Settings) -> FollowingSpaces:
    """A small grid of numbers from 0 to 1, with its channels last, may be a view with a channel per kind of thing."""
    flat: Any = Flattening(observation, {}).space
    grids = (
        Places(key, 2, guessed=True)
        for key, space in flat.items()
        if isinstance(space, spaces.Box | spaces.MultiBinary) and len(space.shape) == 3
        if math.prod(space.shape[:2]) <= _MOST_PLACES
        if isinstance(space, spaces.MultiBinary) or (space.low.min(), space.high.max()) == (0, 1)
    )
    return FollowingSpaces(flat, action, _alphabet(settings), next(grids, None), settings)


def _alphabet(settings: Settings) -> Alphabet:
    alphabet = Alphabet.one_at_a_time(settings.place, settings.atoms or ())
    if settings.labels:
        alphabet = Alphabet(settings.place, tuple(dict.fromkeys(map(frozenset, [(), *settings.labels]))))
    if missing := set(settings.atoms or ()).difference(alphabet.atoms):
        raise SattlError(f"the atom {min(missing)!r} is in none of the labels. Add one that has it, or leave it out.")
    if not alphabet.atoms:
        raise SattlError("an agent that follows any formula needs atoms: the names that your labeller gives")
    if len(alphabet.labels) > _MOST_LABELS:
        raise SattlError(f"there can be at most {_MOST_LABELS} labels, not {len(alphabet.labels)}. Use fewer atoms.")
    return alphabet
