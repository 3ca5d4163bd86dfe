"""The interface of what turns observations into entities."""

from typing import Any, Protocol

from numpy.typing import NDArray
from torch import Tensor, nn

from sattl_agents.networks.entities import Entities


class Reader(Protocol):
    """An encoder with its weights as they are now, which keeps what steps can share."""

    def __call__(self, observations: NDArray) -> tuple[Tensor, Tensor]:
        """The entities with the task and without it, for a batch of rows."""

    def losses(self, evidence: Any) -> dict[str, Tensor]:
        """The encoder's own losses, weighted, on what its `overhear` gave."""


class Encoder(nn.Module):
    """The first part of a network.

    Attributes:
        whole: the shape of the entities that show the world and the task.
        view: the shape of those that show the world alone.
    """

    whole: Entities
    view: Entities

    def reader(self) -> Reader:
        raise NotImplementedError

    def overhear(self, observations: NDArray, actions: NDArray, history: Any) -> Any:
        """What its own losses need of a rollout. The arguments are [steps, envs]; `history` is a `Transition`."""
        return None

    def absorb(self, observations: NDArray) -> None:
        """Bring any running statistics up to date, between updates."""
