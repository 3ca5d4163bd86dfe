"""What a central module reads, and what it must provide."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from sattl_agents.settings.network import NetworkSettings

_ROW = 5  # entities


class Entities(NamedTuple):
    """The shape of a central module's input. For their coordinates, the entities lie in rows of five."""

    number: int
    features: int


class CentralModule(nn.Module):
    """Maps entities [batch, number, features] to a vector [batch, outputs]. A subclass sets `outputs`.

    Args:
        entities: the shape of its input: `number` and `features`.
        settings: the run's, for any widths that it needs.
    """

    outputs: int
    coordinates: Tensor

    def __init__(self, entities: Entities, settings: NetworkSettings) -> None:
        super().__init__()
        index = torch.arange(entities.number)
        self.register_buffer("coordinates", torch.stack([index % _ROW, index // _ROW], 1) / _ROW, persistent=False)

    def located(self, entities: Tensor) -> Tensor:
        """Append to each of `entities` its column / 5 and row / 5: [batch, number, features + 2]."""
        return torch.cat([entities, self.coordinates.expand(len(entities), -1, -1)], 2)
