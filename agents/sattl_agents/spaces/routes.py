"""What a follower sees and does in a world that has no instructions of its own."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from sattl.errors import SattlError
from sattl.machines.rewards import Rewards
from sattl.routes.alphabet import Alphabet
from sattl.routes.roles import Role, Windows
from sattl.wrappers.flattening import Flattening
from sattl_agents.encoders.roles import Places, RoleEncoder
from sattl_agents.networks.encoder import Encoder, Rows
from sattl_agents.settings.network import NetworkSettings
from sattl_agents.spaces.interface import GuidedSpaces
from sattl_agents.spaces.records import RecordSpaces
from sattl_envs.batch import Observations
from sattl_envs.records import RecordLayout

_MOST_PLACES = 256


class RouteSpaces(RecordSpaces, GuidedSpaces):
    """The world's own observation, flattened, and `tasks`: a role per label, for each task in the window.

    Args:
        world: the space of the world's own observations.
        places: the world's `places`, if it states any.
    """

    def __init__(
        self,
        world: spaces.Space,
        action: spaces.Space,
        alphabet: Alphabet,
        window: int,
        rewards: Rewards,
        places: tuple[str, int] | None = None,
    ) -> None:
        tasks = spaces.Box(0, int(max(Role)), (window, len(alphabet.labels)), np.uint8)
        super().__init__(Flattening(world, {"tasks": tasks}).space, action)
        self.alphabet = alphabet
        self.window = window
        self.rewards = rewards
        self._own = RecordLayout(Flattening(world, {}).space)
        self._places = Places(*places) if places else _guess_places(self._own.parts)

    def build_encoder(self, settings: NetworkSettings, module: str) -> Encoder:
        if module == "match":
            raise SattlError("match compares tiles, in minecraft and minigrid. Use mlp-lg, or mlp.")
        return RoleEncoder(self.observation, self._places, settings)

    def pack(self, observations: Observations) -> Rows:
        is_whole = isinstance(observations, np.ndarray) and not observations.dtype.names
        parts = {key: observations if is_whole else observations[key] for key in self._own.parts}
        rows = np.zeros(len(next(iter(parts.values()))), self.layout.dtype)
        for key, values in parts.items():
            rows[key] = values
        return rows

    def to_rows(self, observation: Any) -> tuple[Rows, bool]:
        if not isinstance(observation, Mapping) or "tasks" not in observation:
            raise SattlError("this agent needs a formula. Use agent.follow(formula).act(observation, label).")
        return super().to_rows(observation)

    def to_own_rows(self, observation: Any) -> Rows:
        try:
            return self.pack(self._own.stack([observation]))
        except SattlError as error:
            raise SattlError(f"the follower was given no observation of {self.alphabet.owner}: {error}") from None

    def with_tasks(self, rows: Rows, tasks: Windows, labels: NDArray) -> Rows:
        rows["tasks"] = tasks
        return rows


def _guess_places(parts: Mapping[str, Any]) -> Places | None:
    """A small grid of numbers from 0 to 1, with its channels last, may be a view with a channel per kind of thing."""
    for key, space in parts.items():
        is_grid = isinstance(space, spaces.Box | spaces.MultiBinary) and len(space.shape) == 3
        if not is_grid or math.prod(space.shape[:2]) > _MOST_PLACES:
            continue
        if isinstance(space, spaces.MultiBinary) or (space.low.min(), space.high.max()) == (0, 1):
            return Places(key, 2, guessed=True)
    return None
