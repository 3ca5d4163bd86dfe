"""The algorithms. One is a subclass of `Algorithm` in a file of this folder, and a line in `ALGORITHMS`."""

from sattl_agents.algorithms.a2c import A2C
from sattl_agents.algorithms.algorithm import Algorithm
from sattl_agents.algorithms.episodic import EpisodicA2C
from sattl_agents.algorithms.ppo import Ppo
from sattl_agents.algorithms.replay.learning import Replay

ALGORITHMS: dict[str, type[Algorithm]] = {"a2c": A2C, "ppo": Ppo, "episodic": EpisodicA2C, "replay": Replay}
