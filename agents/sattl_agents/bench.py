"""Training's part of `sattl bench`."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from sattl.bench.timing import Measurement, seconds_per_call
from sattl_agents.devices import pick_device
from sattl_agents.recipe import Recipe
from sattl_agents.sources.catalogue import build_source
from sattl_agents.sources.user_code import UserCode
from sattl_agents.training.initialisation import freeze_encoder
from sattl_agents.training.learner import Learner
from sattl_agents.training.start import fit_to_machine, using_threads


@contextmanager
def fresh_learner(recipe: Recipe, code: UserCode | None = None) -> Iterator[Learner]:
    """A learner whose updates cost what those of `sattl train` do, with no run folder and no pretraining."""
    recipe = fit_to_machine(recipe)
    source = build_source(recipe.world, code, recipe.run.threads)
    with using_threads(recipe, source), Learner(recipe, source, pick_device(recipe.run.device)) as learner:
        freeze_encoder(learner.network, recipe)
        yield learner


def steps_per_second(recipe: Recipe, budget: float, code: UserCode | None = None) -> float:
    """Environment steps a second over whole updates, which are timed for about `budget` seconds."""
    with fresh_learner(recipe, code) as learner:
        learner.update(0)
        return learner.steps / seconds_per_call(lambda: learner.update(0), budget)


def measure(budget: float) -> Iterator[Measurement]:
    """The speed of training the usual networks, on each device. `budget` is as for every part of `sattl bench`."""
    for world, net in (("minigrid", "match-lg"), ("minecraft", "match-lg"), ("minecraft", "predinet-lg")):
        for device in ("cpu", "cuda"):
            stage = f"train {net} on {device}"
            if device == "cuda" and not torch.cuda.is_available():
                yield Measurement(stage, world, None, "there is no GPU")
            else:
                recipe = Recipe.of(world=world, net=net, device=device)
                yield Measurement(stage, world, steps_per_second(recipe, 5 * budget), "steps/s")
