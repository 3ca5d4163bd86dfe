"""Where training's time goes. PyTorch's profiler misleads here: under it, copies take up to ten times as long."""

from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from time import perf_counter
from typing import Any
from unittest.mock import patch

from sattl_agents.bench import fresh_learner
from sattl_agents.fast import dense, kernels
from sattl_agents.recipe import Recipe

PARTS = {
    "products": (dense, ["multiply"]),
    "kernels": (kernels, ["lstm", "lstm_gradient", "attend", "attend_gradient", "pool", "pool_gradient"]),
}
UPDATES = 8


def time_shares(recipe: Recipe) -> dict[str, float]:
    """Each part's share of whole updates, for a recipe of one thread on a CPU."""
    seconds: Counter[str] = Counter()

    def timed(part: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            start = perf_counter()
            result = function(*arguments)
            seconds[part] += perf_counter() - start
            return result

        return call

    with fresh_learner(recipe) as learner, ExitStack() as patches:
        for _ in range(UPDATES):  # until the allocator has all the memory that it needs
            learner.update(0)
        for part, (owner, names) in PARTS.items():
            for name in names:
                patches.enter_context(patch.object(owner, name, timed(part, getattr(owner, name))))
        for _ in range(UPDATES):
            timed("all", learner.update)(0)
    return {part: seconds[part] / seconds["all"] for part in PARTS}
