"""The interface of what updates a network."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

from torch import Generator, Tensor

from sattl_agents.algorithms.optimiser import Optimiser
from sattl_agents.algorithms.rollout import Rollout
from sattl_agents.networks.catalogue import build_network
from sattl_agents.networks.network import Network
from sattl_agents.settings.algorithms import AlgorithmSettings
from sattl_agents.settings.network import NetworkSettings
from sattl_agents.sources.training_batch import TrainingBatch

Sampler = Callable[[Tensor, Generator], Tensor]  # from a batch's scores to its actions


class Phase(NamedTuple):
    """Where a run stands, for what changes in its course."""

    learning_rate: float
    progress: float  # the share of the budget that is spent
    seed: tuple[int, int]  # the run's, and the steps so far; so a checkpoint needs no random state


class Algorithm(ABC):
    """Makes an update from a rollout of each batch.

    Attributes:
        settings_type: the settings that it takes.
        reuses_graph: whether it differentiates the rollout's own forward pass.
    """

    settings_type: ClassVar[type[AlgorithmSettings]] = AlgorithmSettings
    reuses_graph = True

    def __init__(self, network: Network, optimiser: Optimiser, settings: AlgorithmSettings) -> None:
        self.network = network
        self.optimiser = optimiser
        self.settings = settings

    @staticmethod
    def build_network(spaces: Any, settings: NetworkSettings, seed: int) -> Network:
        """The network that it trains, whose weights follow from `seed`. By default, an actor-critic."""
        return build_network(spaces, settings, seed)

    def attach(self, batches: Sequence[TrainingBatch]) -> list[Sampler]:
        """Get ready to learn from these batches. Returns what is to choose the actions in each."""
        return [self.network.policy.sample for _ in batches]

    @abstractmethod
    def digest(self, rollout: Rollout, phase: Phase) -> Any:
        """The work on one batch's rollout alone. It is done in that batch's thread, and changes no weight."""

    def update(self, digests: Sequence[Any], phase: Phase) -> dict[str, float]:
        """Change the weights, and return the diagnostics. By default, the digests are gradients for one step."""
        return self.optimiser.step(digests, phase.learning_rate)

    def memories(self, counts: Sequence[int]) -> list[dict[str, Tensor]]:
        """For batches of these sizes, its own tensors of the episodes under way, to be saved and overwritten."""
        return [{} for _ in counts]

    def save(self) -> dict[str, Tensor]:
        """What else it has gathered, which is kept whether or not the episodes under way can be."""
        return {}

    def restore(self, tensors: Mapping[str, Tensor]) -> None:  # noqa: B027
        """Go on from what `save` gave."""
