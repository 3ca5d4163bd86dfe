"""What changes in the course of a run."""

from typing import NamedTuple

from sattl_agents.settings import Settings
from sattl_envs.engine.simulator import NO_CUT
from sattl_envs.worlds import find_world
from sattl_envs.worlds.world import TRAINING_SIZES


class Phase(NamedTuple):
    learning_rate: float
    entropy: float
    cut: int
    sizes: dict[int, float]


def phase_at(settings: Settings, steps: int, progress: float) -> Phase:
    """`progress` is the share of the budget that is spent."""
    factor = {
        "linear": 1 - progress,
        "constant": 1.0,
        "paper": 1.0 if steps < 30_000_000 else 0.75 if steps < 55_000_000 else 0.5,
    }[settings.schedule]
    entropy = settings.entropy + progress * min(settings.final_entropy - settings.entropy, 0)
    cut = round(settings.cut + progress * max(settings.final_cut - settings.cut, 0)) * (settings.depth or 1)
    return Phase(
        settings.learning_rate * factor, entropy, cut if settings.cut else NO_CUT, training_sizes(settings, progress)
    )


def training_sizes(settings: Settings, progress: float = 0.0) -> dict[int, float]:
    """Every size that the run will use, with its weight at this point."""
    if settings.size is not None:
        return {settings.size: 1.0}
    sizes = find_world(settings.world).early_sizes if progress < 0.4 else TRAINING_SIZES
    larger = range(max(sizes) + 1, (settings.largest or 0) + 1)
    return sizes | {side: min(4 * progress, 1) / len(larger) for side in larger}
