"""`mlp`: one ReLU layer on the flattened entities."""

from torch import Tensor, nn

from sattl_agents.networks.entities import CentralModule, Entities
from sattl_agents.settings.network import NetworkSettings


class Mlp(CentralModule):
    """The baseline among central modules, which has no relational structure."""

    def __init__(self, entities: Entities, settings: NetworkSettings) -> None:
        super().__init__(entities, settings)
        self.outputs = settings.outputs
        self.layer = nn.Linear(entities.number * entities.features, self.outputs)

    def forward(self, entities: Tensor) -> Tensor:
        return self.layer(entities.flatten(1)).relu()
