"""A simulator whose tasks come from a user's function, which is called for every episode."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import ArrayLike, NDArray

from sattl.concurrency import in_turn
from sattl.errors import require_whole
from sattl.limits import MAX_BATCH
from sattl.logic.ltlf import Ltlf
from sattl.logic.syntax import Formula
from sattl_envs.engine.simulator import NO_CUT, Simulator, Stepped
from sattl_envs.tasks.shape import MAX_SLOTS, Shape
from sattl_envs.worlds.world import World

Draw = Callable[[np.random.Generator], tuple[Formula | Ltlf, list[int]]]  # a formula over slots, and the tile in each


class SamplingSimulator(Simulator):
    """Formulas that differ only in their objects share a shape, so that few are ever compiled.

    Before an episode begins, its row of `orders` tells the engine the shape and the objects.
    """

    is_all_in_arrays = False
    orders: NDArray[np.int32]

    def __init__(
        self,
        world: World,
        draw: Draw,
        shape_of: Callable[[Formula | Ltlf], Shape],
        blank: Shape,
        sizes: Mapping[int, float],
        count: int,
        **options: Any,
    ) -> None:
        self.draw, self.shape_of = draw, shape_of
        self.orders = np.zeros(
            (require_whole("the number of environments", count, 1, MAX_BATCH), 1 + MAX_SLOTS), np.int32
        )
        super().__init__(world, [blank], sizes, count, **options)

    @in_turn
    def step(self, actions: ArrayLike, autoreset: AutoresetMode, cut: int = NO_CUT) -> Stepped:
        if autoreset is AutoresetMode.NEXT_STEP:
            self._prepare(self.episodes["ended"] != 0)
        if autoreset is not AutoresetMode.SAME_STEP:
            return super().step(actions, autoreset, cut)
        step = super().step(actions, AutoresetMode.DISABLED, cut)
        restarted = self.reset(which=step.terminated | step.truncated)
        return step._replace(observations=restarted, final_observations=step.observations)

    def _prepare(self, which: NDArray[np.bool_]) -> None:
        """The sampler's generator is seeded from the environment's own stream."""
        for env in np.flatnonzero(which).tolist():
            formula, tiles = self.draw(np.random.default_rng(self.episodes["random"][env]))
            self.orders[env, : 1 + len(tiles)] = self.number_of(formula, partial(self.shape_of, formula)), *tiles
