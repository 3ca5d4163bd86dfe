"""What every kind of spaces gives a network, a player and the trainer."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sattl.errors import SattlError
from sattl.machines.rewards import Rewards
from sattl.routes.alphabet import Alphabet
from sattl.routes.guide import Guide
from sattl.routes.roles import Routes, Windows
from sattl_agents.networks.actions import Ranges
from sattl_agents.networks.encoder import Encoder, Rows
from sattl_agents.settings.network import NetworkSettings
from sattl_envs.batch import Batch, Observations

UNTOLD = -1  # in place of the label that began a task


class Spaces(ABC):
    """What an agent sees and does. A network is built from it.

    Attributes:
        observation: the space of what a user hands `Agent.act`.
        action: the space of actions.
        action_range: as the setting of that name.
        restarts_memory: whether a new task restarts the agent's memory, or at least that of its latent goal.
    """

    observation: Any
    action: Any
    action_range: Ranges | None = None
    restarts_memory = False

    @abstractmethod
    def build_encoder(self, settings: NetworkSettings, module: str) -> Encoder:
        """The encoder for a network whose central module has this name."""

    def build_separate_encoder(self, settings: NetworkSettings) -> Encoder:
        """The encoder for the learner from replay."""
        raise NotImplementedError

    @abstractmethod
    def show(self, batch: Batch, observations: Observations, envs: NDArray[np.intp], labels: NDArray) -> Rows:
        """The rows for some environments of a batch, with their tasks.

        Args:
            observations: the world's own, of those environments.
            labels: for each, the number of the label that has just begun a task, or else `UNTOLD`.
        """

    @abstractmethod
    def to_rows(self, observation: Any) -> tuple[Rows, bool]:
        """Rows for a user's observation or batch of them, and whether it was one."""

    @abstractmethod
    def from_rows(self, rows: Rows) -> Any:
        """The batch of observations that rows hold, for a player that is not ours."""

    @abstractmethod
    def as_seen_in(self, observation: Any) -> "Spaces | None":
        """These spaces for a player whose observation space is `observation`, or None if that is another."""

    @abstractmethod
    def record(self) -> dict[str, Any]:
        """What tells it from other spaces, as JSON."""

    def outline(self) -> Any:
        """The part of `record` on which a network depends."""
        return self.record()

    def require_same(self, stored: "Spaces", owner: str) -> None:
        """Refuse to go on if `owner` was made for other spaces than these."""
        if stored.outline() != self.outline():
            raise SattlError(
                f"{owner} was made for observations in {stored.observation} and actions in {stored.action}, "
                f"but this environment and task give {self.observation} and {self.action}"
            )


class GuidedSpaces(Spaces):
    """Spaces in which an agent can be shown a route of any formula.

    Attributes:
        alphabet: the world's labels.
        window: how many tasks of a route it is shown.
        rewards: what its training paid, by which its critic's values are read.
    """

    alphabet: Alphabet
    window: int
    rewards: Rewards
    restarts_memory = True

    @abstractmethod
    def pack(self, observations: Observations) -> Rows:
        """Rows with no tasks, for a batch's observations."""

    @abstractmethod
    def to_own_rows(self, observation: Any) -> Rows:
        """The row with no task, for one observation as the world's Gymnasium form gives it."""

    @abstractmethod
    def with_tasks(self, rows: Rows, tasks: Windows, labels: NDArray) -> Rows:
        """Rows that show these tasks. `labels` are as for `show`."""

    def with_routes(self, rows: Rows, routes: Sequence[Routes], labels: NDArray) -> Rows:
        """`with_tasks`, with a row for each of some environments' routes in turn."""
        return self.with_tasks(rows, np.concatenate([one.tasks for one in routes]), labels)

    def show(self, batch: Batch, observations: Observations, envs: NDArray[np.intp], labels: NDArray) -> Rows:
        """A follower is trained on the shortest route from each state."""
        return self.with_tasks(self.pack(observations), batch.first_routes(envs, self.window), labels)

    def require_showable(self, guide: Guide) -> None:
        """Refuse a formula whose tasks `with_tasks` cannot show."""
