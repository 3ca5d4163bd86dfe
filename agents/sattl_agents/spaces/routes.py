"""What a follower sees and does in a world that has no instructions of its own."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from sattl.errors import SattlError
from sattl.routes.alphabet import Alphabet
from sattl.routes.roles import Role, Routes, Windows
from sattl.wrappers.flattening import Flattening
from sattl_agents.encoders.foresight import NEEDED
from sattl_agents.encoders.places import Places, guess_places
from sattl_agents.encoders.roles import RoleEncoder
from sattl_agents.encoders.separate import GoalEncoder
from sattl_agents.networks.encoder import Encoder, Rows
from sattl_agents.settings.network import NetworkSettings
from sattl_agents.settings.worlds import FollowerSettings
from sattl_agents.spaces.interface import GuidedSpaces
from sattl_agents.spaces.records import RecordSpaces
from sattl_envs.batch import Observations
from sattl_envs.records import RecordLayout


class RouteSpaces(RecordSpaces, GuidedSpaces):
    """The world's own observation, flattened, and `tasks`: a role per label, for each task in the window.

    With foresight it also has `NEEDED`: the labels that the tasks past the window need. In training there are none.

    Args:
        world: the space of the world's own observations.
        places: the world's `places`, if it states any.
    """

    def __init__(
        self,
        world: spaces.Space,
        action: spaces.Space,
        alphabet: Alphabet,
        settings: FollowerSettings,
        places: tuple[str, int] | None = None,
    ) -> None:
        self.window = settings.window or 1
        tasks = spaces.Box(0, int(max(Role)), (self.window, len(alphabet.labels)), np.uint8)
        needed = {NEEDED: spaces.MultiBinary(len(alphabet.labels))} if settings.foresight else {}
        super().__init__(Flattening(world, {"tasks": tasks, **needed}).space, action, settings)
        self.alphabet = alphabet
        self.rewards = settings.rewards
        self._holds = alphabet.holds if settings.combinations else None
        self._own = RecordLayout(Flattening(world, {}).space)
        self._places = Places(*places) if places else guess_places(self._own.parts, self.kinds)

    def build_encoder(self, settings: NetworkSettings, module: str) -> Encoder:
        if module == "match":
            raise SattlError("match compares tiles, in minecraft and minigrid. Use mlp-lg, or mlp.")
        return RoleEncoder(self.observation, self.kinds, self._places, self._holds, settings)

    def build_separate_encoder(self, settings: NetworkSettings) -> Encoder:
        return GoalEncoder(self.observation, self.kinds, self._places, self._holds, settings)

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

    def with_routes(self, rows: Rows, routes: Sequence[Routes], labels: NDArray) -> Rows:
        if NEEDED in self.layout.parts:
            rows[NEEDED] = np.vstack([one.needed for one in routes])
        return super().with_routes(rows, routes, labels)
