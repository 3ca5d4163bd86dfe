"""The interface of what turns observations into entities."""

from typing import Any, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from sattl_agents.devices import send
from sattl_agents.networks.entities import Entities
from sattl_envs.batch import Transition

Rows = NDArray  # a batch of observations as one array, so that it can be stacked and indexed


def column(
    rows: Rows | dict[str, Tensor], key: str, device: torch.device, dtype: type[np.generic] = np.float32
) -> Tensor:
    """One key of some records, as a tensor. While a network is exported, its rows are a dictionary of tensors."""
    if isinstance(rows, dict):
        return rows[key].to(getattr(torch, dtype.__name__))
    return send(np.array(rows[key], dtype, order="C"), device)


class Reader(Protocol):
    """An encoder with its weights as they are now, which keeps what steps can share."""

    def __call__(self, observations: Rows) -> tuple[Tensor, Tensor]:
        """The entities with the task and without it, for a batch of rows."""

    def losses(self, targets: Any) -> dict[str, Tensor]:
        """The encoder's own losses, weighted, on what its `auxiliary_targets` gave."""


class Encoder(nn.Module):
    """The first part of a network.

    Attributes:
        whole: the shape of the entities that show the world and the task.
        view: the shape of those that show the world alone.
    """

    whole: Entities
    view: Entities

    def reader(self) -> Reader:
        """The encoder with its weights as they are now. Make a new one when they change."""
        raise NotImplementedError

    def auxiliary_targets(self, observations: Rows, actions: NDArray, history: Transition) -> Any:
        """What its own losses need of a rollout. The arguments are [steps, envs]."""
        return None

    def update_statistics(self, observations: Rows) -> None:
        """Bring any running statistics up to date, between updates."""
