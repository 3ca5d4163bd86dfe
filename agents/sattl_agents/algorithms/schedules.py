"""What changes for an algorithm in the course of a run."""

from typing import NamedTuple

from sattl_agents.settings import AlgorithmSettings


class Phase(NamedTuple):
    learning_rate: float
    entropy: float
    seed: tuple[int, int]  # the run's, and the steps so far; so a checkpoint needs no random state


def phase_at(settings: AlgorithmSettings, seed: int, steps: int, progress: float) -> Phase:
    """`progress` is the share of the budget that is spent."""
    factor = {
        "linear": 1 - progress,
        "constant": 1.0,
        "paper": 1.0 if steps < 30_000_000 else 0.75 if steps < 55_000_000 else 0.5,
    }[settings.schedule]
    entropy = settings.entropy + progress * min(settings.final_entropy - settings.entropy, 0)
    return Phase(settings.learning_rate * factor, entropy, (seed, steps))
