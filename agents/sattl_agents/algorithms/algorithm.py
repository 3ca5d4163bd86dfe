"""The interface of what updates a network."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from torch import Tensor

from sattl_agents.algorithms.optimiser import Optimiser
from sattl_agents.algorithms.rollout import Rollout
from sattl_agents.algorithms.schedules import Phase
from sattl_agents.networks.network import Network
from sattl_agents.settings import AlgorithmSettings


class Algorithm(ABC):
    """Attributes:
    reuses_graph: whether it differentiates the rollout's own forward pass.
    """

    reuses_graph = True

    def __init__(self, network: Network, optimiser: Optimiser, settings: AlgorithmSettings) -> None:
        self.network, self.optimiser, self.settings = network, optimiser, settings

    @abstractmethod
    def update(self, rollouts: Sequence[Rollout], phase: Phase) -> dict[str, float]:
        """Learn from a rollout of each batch, and return the diagnostics, which include `loss`."""

    def memories(self, counts: Sequence[int]) -> list[dict[str, Tensor]]:
        """For batches of these sizes, any tensors of its own that a checkpoint must save and overwrite."""
        return [{} for _ in counts]
