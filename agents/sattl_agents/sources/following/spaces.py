"""What a follower sees and does in a world that has no task of its own."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from sattl.errors import SattlError
from sattl.following.alphabet import Alphabet
from sattl.following.routes import Role, Tasks
from sattl.wrappers.flattening import Flattening
from sattl_agents.networks.encoder import Encoder
from sattl_agents.settings import NetworkSettings, Settings
from sattl_agents.sources.following.encoder import Places, RoleEncoder
from sattl_agents.spaces import GuidedSpaces, Rows


class FollowingSpaces(GuidedSpaces):
    """The world's own observation, flattened, and `tasks`: a role per label, for each task in the window.

    Args:
        world: the space of the world's own observations.
    """

    def __init__(
        self, world: spaces.Space, action: Any, alphabet: Alphabet, places: Places | None, settings: Settings
    ) -> None:
        self.alphabet, self.places = alphabet, places
        self.window, self.step_reward = settings.window or 1, -settings.step_cost
        tasks = spaces.Box(0, int(max(Role)), (self.window, len(alphabet.labels)), np.uint8)
        super().__init__(Flattening(world, {"tasks": tasks}).space, action)
        self._keys = [key for key in self.observation if key != "tasks"]

    def build_encoder(self, settings: NetworkSettings, module: str) -> Encoder:
        if module == "match":
            raise SattlError("match compares tiles, in minecraft and minigrid. Use mlp-lg, or mlp.")
        if not self._keys:
            raise SattlError("the environment's observation is all text, which no network here reads. Add numbers.")
        return RoleEncoder(self.observation, self.places, settings)

    def pack(self, observations: Any, tasks: Tasks) -> Rows:
        """Rows for a batch of flat observations or for one array, which are not checked."""
        rows, is_whole = (
            np.zeros(len(tasks), self.dtype),
            isinstance(observations, np.ndarray) and not observations.dtype.names,
        )
        for key in self._keys:
            rows[key] = observations if is_whole else observations[key]
        rows["tasks"] = tasks
        return rows

    def stack(self, observations: Sequence[Any]) -> Rows:
        """Rows with no tasks, for some of the world's observations. What the network does not read is left out."""
        if not observations:
            return np.zeros(0, self.dtype)
        found = [dict(self._find(observation, ())) for observation in observations]
        if any(len(parts) < len(self._keys) for parts in found):
            own = {key: self.observation[key] for key in self._keys}
            raise SattlError(
                f"this is no observation of {self.alphabet.owner}, which has {own.get('observation', own)}"
            )
        tasks = np.zeros((len(found), *self.observation["tasks"].shape), np.uint8)
        return super().to_rows({key: [parts[key] for parts in found] for key in self._keys} | {"tasks": tasks})[0]

    def to_rows(self, observation: Any) -> tuple[Rows, bool]:
        if not isinstance(observation, Mapping) or "tasks" not in observation:
            raise SattlError("this agent needs a formula. Use agent.follow(formula).act(observation, label).")
        return super().to_rows(observation)

    def to_own_rows(self, observation: Any) -> Rows:
        return self.stack([observation])

    def with_tasks(self, rows: Rows, tasks: Tasks, labels: NDArray[np.integer]) -> Rows:
        rows["tasks"] = tasks
        return rows

    def _find(self, value: Any, path: tuple[str, ...]) -> Iterator[tuple[str, Any]]:
        """By their keys, as `Flattening` names them. A stored run does not know how they were nested."""
        key = "/".join(path) or "observation"
        if key in self._keys and not isinstance(value, Mapping):
            yield key, value
        elif isinstance(value, Mapping | tuple):
            for name, part in value.items() if isinstance(value, Mapping) else enumerate(value):
                yield from self._find(part, (*path, str(name)))
