"""`rn`: the relation network of Santoro et al. (2017)."""

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from sattl_agents.networks.entities import CentralModule, Entities
from sattl_agents.settings.network import NetworkSettings

_AT_ONCE_ON_CPU = 2**20  # activations. A CPU is several times as fast within its cache.
_AT_ONCE_ON_GPU = 2**26


class RelationNet(CentralModule):
    """Two ReLU layers on every ordered pair of entities, then the mean over pairs."""

    def __init__(self, entities: Entities, settings: NetworkSettings) -> None:
        super().__init__(entities, settings)
        self.outputs = settings.outputs
        self.first = nn.Linear(2 * (entities.features + 2), settings.hidden)
        self.second = nn.Linear(settings.hidden, self.outputs)
        self.multiply_adds = entities.number**2 * settings.hidden * self.outputs
        self._activations = entities.number**2 * (settings.hidden + self.outputs)

    def forward(self, entities: Tensor) -> Tensor:
        """At full size the pairs take 6 MB per observation, so the backward pass recomputes them."""
        at_once = _AT_ONCE_ON_CPU if entities.is_cpu else _AT_ONCE_ON_GPU
        chunks = self.located(entities).split(max(1, at_once // self._activations))
        return torch.cat([checkpoint(self._relate, c, use_reentrant=False, preserve_rng_state=False) for c in chunks])

    def _relate(self, located: Tensor) -> Tensor:
        left, right = self.first.weight.chunk(2, dim=1)
        pairs = (located @ left.T + self.first.bias)[:, :, None] + (located @ right.T)[:, None]
        return self.second(pairs.relu_().flatten(0, 2)).relu_().unflatten(0, (len(located), -1)).mean(1)
