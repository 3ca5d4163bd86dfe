"""The interface of what updates a network."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from torch import Tensor

from sattl_agents.algorithms.optimiser import Optimiser
from sattl_agents.algorithms.rollout import Rollout
from sattl_agents.algorithms.schedules import Phase
from sattl_agents.networks.network import Network
from sattl_agents.settings import AlgorithmSettings


class Algorithm(ABC):
    """Makes an update from a rollout of each batch.

    Attributes:
        reuses_graph: whether it differentiates the rollout's own forward pass.
    """

    reuses_graph = True

    def __init__(self, network: Network, optimiser: Optimiser, settings: AlgorithmSettings) -> None:
        self.network, self.optimiser, self.settings = network, optimiser, settings

    @abstractmethod
    def digest(self, rollout: Rollout, phase: Phase) -> Any:
        """The work on one batch's rollout alone. It is done in that batch's thread, and changes no weight."""

    def update(self, digests: Sequence[Any], phase: Phase) -> dict[str, float]:
        """Change the weights, and return the diagnostics. By default, the digests are gradients for one step."""
        return self.optimiser.step(digests, phase.learning_rate)

    def memories(self, counts: Sequence[int]) -> list[dict[str, Tensor]]:
        """For batches of these sizes, any tensors of its own that a checkpoint must save and overwrite."""
        return [{} for _ in counts]
