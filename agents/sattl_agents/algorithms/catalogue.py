"""Finds a run's algorithm. An algorithm is a subclass of `Algorithm`, and a line in `ALGORITHMS`."""

from sattl_agents.algorithms.a2c import A2C
from sattl_agents.algorithms.algorithm import Algorithm
from sattl_agents.algorithms.imitation import Imitation
from sattl_agents.algorithms.optimiser import Optimiser
from sattl_agents.algorithms.ppo import Ppo
from sattl_agents.networks.network import Network
from sattl_agents.settings import AlgorithmSettings

ALGORITHMS: dict[str, type[Algorithm]] = {"a2c": A2C, "ppo": Ppo}


def build_algorithm(
    network: Network, optimiser: Optimiser, settings: AlgorithmSettings, teacher: Network | None
) -> Algorithm:
    if teacher:
        return Imitation(network, optimiser, settings, teacher)
    return ALGORITHMS[settings.algorithm](network, optimiser, settings)
