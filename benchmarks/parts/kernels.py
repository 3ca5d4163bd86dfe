"""What each compiled kernel, and oneDNN in float32, gains over plain PyTorch within whole updates on one core."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from time import process_time
from unittest.mock import patch

from benchmarks.parts.racing import Row, race
from sattl_agents.bench import fresh_learner
from sattl_agents.fast import dense, operations
from sattl_agents.recipe import Recipe
from sattl_agents.training.learner import Learner

TURNS = 15
USERS = {  # each kernel's operation and autograd function, and some networks that use it
    ("lstm_gates", "_LstmGates"): ("match-lg", "predinet-lg"),
    ("attend", "_Attention"): ("predinet-lg", "brim-lg"),
    ("pool_attention", "_PooledAttention"): ("mha",),
}


def without_kernel(operation: str, function: str) -> AbstractContextManager:
    """A context in which one operation runs as it would on a device that has no kernels."""
    suits_kernels = operations._suits_kernels

    def plain(*arguments: object) -> object:
        operations._suits_kernels = lambda tensor: False
        results = getattr(operations, operation)(*arguments)
        operations._suits_kernels = suits_kernels
        return results

    return patch.object(getattr(operations, function), "apply", plain)


def update_rate(learner: Learner, context: Callable[[], AbstractContextManager]) -> float:
    """Steps per second of CPU time, in one update."""
    before = learner.steps
    with context():
        began = process_time()
        learner.update(0)
        return (learner.steps - before) / (process_time() - began)


def gains(name: str, net: str, precision: str, without: Callable[[], AbstractContextManager]) -> Iterator[Row]:
    preset = "default" if "match" in net else "predinet"
    for world in ("minecraft", "minigrid"):
        recipe = Recipe.of(world=world, net=net, preset=preset, device="cpu", threads=1, precision=precision)
        with fresh_learner(recipe) as learner:
            sides = [partial(update_rate, learner, context) for context in (nullcontext, without)]
            for side in sides * 2:  # until the allocator has all the memory that it needs
                side()
            title = f"{name}, for {net} in {world}, in {learner.recipe.algorithm.precision}"
            yield race(title, sides[0], sides[1], turns=TURNS)


def rows() -> Iterator[Row]:
    for (operation, function), nets in USERS.items():
        for net in nets:
            yield from gains(operation, net, "auto", partial(without_kernel, operation, function))
    for net in ("match-lg", "predinet-lg"):
        yield from gains("oneDNN", net, "float32", partial(patch.object, dense, "favours_onednn", lambda: False))
