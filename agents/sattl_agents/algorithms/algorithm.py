"""The interface of what updates a network."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

from torch import Tensor

from sattl_agents.algorithms.optimiser import Optimiser
from sattl_agents.algorithms.rollout import Rollout
from sattl_agents.networks.network import ActorCritic, Network
from sattl_agents.settings.algorithms import AlgorithmSettings


class Phase(NamedTuple):
    """Where a run stands, for what changes in its course."""

    learning_rate: float
    progress: float  # the share of the budget that is spent
    seed: tuple[int, int]  # the run's, and the steps so far; so a checkpoint needs no random state


class Algorithm(ABC):
    """Makes an update from a rollout of each batch.

    Attributes:
        settings_type: the settings that it takes.
        network_type: the kind of network that it trains.
        reuses_graph: whether it differentiates the rollout's own forward pass.
    """

    settings_type: ClassVar[type[AlgorithmSettings]] = AlgorithmSettings
    network_type: ClassVar[type[Network]] = ActorCritic
    reuses_graph = True

    def __init__(self, network: Network, optimiser: Optimiser, settings: AlgorithmSettings) -> None:
        self.network = network
        self.optimiser = optimiser
        self.settings = settings

    @abstractmethod
    def digest(self, rollout: Rollout, phase: Phase) -> Any:
        """The work on one batch's rollout alone. It is done in that batch's thread, and changes no weight."""

    def update(self, digests: Sequence[Any], phase: Phase) -> dict[str, float]:
        """Change the weights, and return the diagnostics. By default, the digests are gradients for one step."""
        return self.optimiser.step(digests, phase.learning_rate)

    def memories(self, counts: Sequence[int]) -> list[dict[str, Tensor]]:
        """For batches of these sizes, any tensors of its own that a checkpoint must save and overwrite."""
        return [{} for _ in counts]
