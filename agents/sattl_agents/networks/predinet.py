"""`predinet`: the explicitly relational network of Shanahan et al. (2020)."""

import torch
from torch import Tensor, nn

from sattl_agents.networks.entities import CentralModule, Entities
from sattl_agents.settings.network import NetworkSettings


class PrediNet(CentralModule):
    """Each head attends to two entities, and outputs the difference of their embeddings, and where they are."""

    def __init__(self, entities: Entities, settings: NetworkSettings) -> None:
        super().__init__(entities, settings)
        width = entities.features + 2
        self.heads = settings.heads
        self.positions = settings.positions
        self.outputs = self.heads * (settings.relations + 4 * self.positions)
        self.queries = nn.Linear(entities.number * width, self.heads * 2 * settings.key_size, bias=False)
        self.keys = nn.Linear(width, settings.key_size, bias=False)
        self.embed = nn.Linear(width, settings.relations, bias=False)
        self.join = None if settings.subtract else nn.Linear(2 * settings.relations, settings.relations, bias=False)

    def forward(self, entities: Tensor) -> Tensor:
        located = self.located(entities)
        queries = self.queries(located.flatten(1)).unflatten(1, (2 * self.heads, -1))
        attention = (queries @ self.keys(located).mT).softmax(2)
        return self.relate((attention @ located).unflatten(1, (self.heads, 2)))

    def relate(self, pairs: Tensor) -> Tensor:
        """From the entities attended to, [batch, heads, 2, features + 2], to the output. It is linear."""
        embedded = self.embed(pairs)
        relations = self.join(embedded.flatten(2)) if self.join else embedded[:, :, 0] - embedded[:, :, 1]
        return torch.cat([relations, pairs[..., -2:].flatten(2)] if self.positions else [relations], 2).flatten(1)
