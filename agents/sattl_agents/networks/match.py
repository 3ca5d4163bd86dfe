"""`match`: the central modules for an encoder that has already compared each cell with the instruction."""

from torch import Tensor, nn

from sattl_agents.networks.entities import CentralModule, Entities
from sattl_agents.settings.network import NetworkSettings


class Match(CentralModule):
    """One ReLU layer over what each cell means."""

    def __init__(self, entities: Entities, settings: NetworkSettings) -> None:
        super().__init__(entities, settings)
        self.outputs = settings.memory
        self.layer = nn.Linear(entities.number * entities.features, self.outputs)

    def forward(self, entities: Tensor) -> Tensor:
        return self.layer(entities.relu().flatten(1)).relu()


class Kinds(CentralModule):
    """`match` as the module that makes L_s: the encoder's small projection of each cell, as it is."""

    def __init__(self, entities: Entities, settings: NetworkSettings) -> None:
        super().__init__(entities, settings)
        self.outputs = entities.number * entities.features

    def forward(self, entities: Tensor) -> Tensor:
        return entities.flatten(1)
