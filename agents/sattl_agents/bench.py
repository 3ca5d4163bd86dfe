"""Training's part of `sattl bench`."""

from collections.abc import Iterator

import torch

from sattl.bench.timing import Measurement, seconds_per_call
from sattl_agents.devices import pick_device
from sattl_agents.settings import Settings
from sattl_agents.training.a2c import A2C
from sattl_agents.training.schedules import phase_at
from sattl_agents.training.start import fit_to_machine, using_threads


def steps_per_second(settings: Settings, budget: float) -> float:
    """Whole updates, as `sattl train` makes them."""
    settings = fit_to_machine(settings)
    with using_threads(settings):
        learner, phase = A2C(settings, pick_device(settings.device)), phase_at(settings, 0, 0)
        learner.update(phase)
        return learner.steps / seconds_per_call(lambda: learner.update(phase), budget)


def measure(budget: float) -> Iterator[Measurement]:
    for world, net in (("minigrid", "match-lg"), ("minecraft", "match-lg"), ("minecraft", "predinet-lg")):
        for device in ("cpu", "cuda"):
            stage = f"train {net} on {device}"
            if device == "cuda" and not torch.cuda.is_available():
                yield Measurement(stage, world, None, "there is no GPU")
            else:
                yield Measurement(
                    stage,
                    world,
                    steps_per_second(Settings.of(world=world, net=net, device=device), 5 * budget),
                    "steps/s",
                )
