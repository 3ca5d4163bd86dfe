import numpy as np
import pytest
import torch

from sattl_agents.recipe import Recipe
from sattl_agents.sources.catalogue import build_source
from sattl_agents.sources.user_code import split_settings
from sattl_agents.training.learner import Learner
from sattl_envs.worlds import WORLDS

cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")

GRIDS = ("minecraft", "minigrid")
NARROW = {
    "memory": 24,
    "outputs": 24,
    "hidden": 8,
    "heads": 3,
    "key_size": 4,
    "value_size": 3,
    "relations": 4,
    "brim_units": 5,
}
SMALL = {**NARROW, "envs": 8, "eval_episodes": 0, "threads": 1, "device": "cpu"}
NETS = [name + suffix for name in ("mlp", "rn", "mha", "predinet", "match") for suffix in ("", "-lg")]
NETS += ["brim", "resbrim", "brim-lg"]


def recipe_and_source(**settings):
    values, code = split_settings(settings)
    recipe = Recipe.of(**values)
    return recipe, build_source(recipe.world, code, recipe.run.threads)


def learner(device="cpu", **settings):
    if "env" in settings:
        settings.setdefault("algorithm", "ppo")
    sizes = {} if settings.get("algorithm") == "replay" else NARROW
    recipe, source = recipe_and_source(**{**sizes, "envs": 8, "rollout": 4, **settings})
    return Learner(recipe, source, torch.device(device))


def update(trained, times=1):
    for _ in range(times):
        trained.update(0)
    return trained


def collect(trained, length):
    """A rollout, and the totals of its episodes."""
    trained.collectors[0].batch.schedule(0)
    return trained.collectors[0].collect(length, torch.Generator().manual_seed(0)), ended_episodes(trained)


def ended_episodes(trained):
    """Totals over those since the last call."""
    sums = sum((one.tally.sums.pop(0, 0) for one in trained.collectors), np.zeros(4))
    return dict(zip(("episodes", "success", "clean_success", "mean_return"), sums.tolist(), strict=True))


def observations(world, count=5, seed=0, **options):
    batch = WORLDS[world].open(count, **options)
    batch.reset(seed)
    return batch.observe()


def entities(network, rows):
    encoder, rows = network.encoder, torch.from_numpy(np.asarray(rows)).long()
    return encoder(encoder.tabulate(encoder.atlas), encoder.read(rows[:, :15]), rows[:, 15:])


def same_weights(one, other):
    return one.keys() == other.keys() and all(torch.equal(one[name], other[name]) for name in one)


def gradients(network, *outputs):
    loss = sum((output * torch.linspace(-1, 1, output.numel()).view_as(output)).sum() for output in outputs)
    trained = [parameter for parameter in network.parameters() if parameter.requires_grad]
    return torch.autograd.grad(loss, trained, materialize_grads=True)
