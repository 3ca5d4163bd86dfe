"""`mha`: multi-head attention among the entities, after Zambaldi et al. (2018)."""

import torch
from torch import Tensor, nn

from sattl_agents.networks.entities import CentralModule, Entities
from sattl_agents.settings.network import NetworkSettings


class MultiHeadAttention(CentralModule):
    """Every entity attends to all; each head's results are pooled over entities by learned weights."""

    def __init__(self, entities: Entities, settings: NetworkSettings) -> None:
        super().__init__(entities, settings)
        self.heads = settings.heads
        self.outputs = settings.heads * settings.value_size
        self.queries = nn.Linear(entities.features + 2, self.heads * settings.key_size, bias=False)
        self.keys = nn.Linear(entities.features + 2, self.heads * settings.key_size, bias=False)
        self.values = nn.Linear(entities.features + 2, self.outputs, bias=False)
        self.pooling = nn.Parameter(torch.randn(self.heads, 1, entities.number) / entities.number**0.5)

    def forward(self, entities: Tensor) -> Tensor:
        located = self.located(entities)
        queries, keys, values = (
            layer(located).unflatten(2, (self.heads, -1)).transpose(1, 2)  # [batch, heads, entities, size]
            for layer in (self.queries, self.keys, self.values)
        )
        attention = (queries / keys.shape[3] ** 0.5 @ keys.mT).softmax(3)
        return (self.pooling @ attention @ values).flatten(1)
