"""Training's part of `sattl bench`."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from sattl.bench.timing import Measurement, seconds_per_call
from sattl_agents.devices import pick_device
from sattl_agents.settings import Settings
from sattl_agents.sources.catalogue import build_source
from sattl_agents.sources.given import Given
from sattl_agents.training.learner import Learner
from sattl_agents.training.start import fit_to_machine, using_threads


@contextmanager
def fresh_learner(settings: Settings, given: Given | None = None) -> Iterator[Learner]:
    """One whose updates cost what those of `sattl train` do, with no run folder and no pretraining."""
    source = build_source(fit_to_machine(settings), given)
    with using_threads(source), Learner(source, pick_device(settings.device)) as learner:
        source.freeze(learner.network)
        yield learner


def steps_per_second(settings: Settings, budget: float, given: Given | None = None) -> float:
    """Whole updates, as `sattl train` makes them."""
    with fresh_learner(settings, given) as learner:
        learner.update(0)
        return learner.steps / seconds_per_call(lambda: learner.update(0), budget)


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
