"""Baselines for the grid worlds that have an agent's view of 5x5 cells, and remember all that they have seen."""

import numpy as np
from numpy.typing import NDArray

from sattl.errors import SattlError
from sattl.routes.roles import Role
from sattl_envs.batch import Batch, Transition
from sattl_envs.players import ActionRng
from sattl_envs.worlds.grid.batch import GridBatch
from sattl_envs.worlds.grid.engine.board import FIRST_OBJECT, FLOOR
from sattl_envs.worlds.grid.engine.frontier import UNSEEN, first_actions

_FLOOR_TOLL = 5  # for the blind walker, of a step that ends on the floor. One onto an object costs 1.
_UNSEEN_TOLL = 8
_DETOUR = 10_000  # for the searcher, the toll of an unseen cell: more than any known way, and half a violation's


class _Walker:
    """A `Player` that takes the cheapest way to a tile that it wants. A subclass says which, and what steps cost."""

    is_batched = True

    def begin(self, batch: Batch, rng: ActionRng) -> None:
        if not isinstance(batch, GridBatch):
            raise SattlError("this walker is for minecraft and minigrid")
        self._batch = batch
        self._rng = rng
        self._maps = np.full_like(batch.grids, UNSEEN)

    def act(self, step: Transition, playing: NDArray[np.intp]) -> NDArray:
        batch = self._batch
        rows = playing[:, None]
        cells = batch.cells_in_view(playing)[0]
        self._maps[rows, cells] = batch.grids[rows, cells]
        wanted, tolls = self._aims(step, playing)
        poses = batch.poses()[playing]
        sizes = batch.episodes["size"][playing]
        actions = first_actions(self._maps[playing], wanted, tolls.astype(np.int32), poses, sizes, batch.world.turns)
        at_random = self._rng.uniform(playing, 1)[:, 0] * len(batch.world.actions)
        return np.where(actions < 0, at_random.astype(int), actions)

    def _aims(self, step: Transition, playing: NDArray[np.intp]) -> tuple[NDArray[np.bool_], NDArray]:
        """[walker, tile]: whether it is wanted, and what a step onto it costs."""
        raise NotImplementedError


class BlindWalker(_Walker):
    """It never reads the instruction, and so shows how much of a score needs no understanding of one.

    It goes to the nearest kind of tile that it has not yet tried, or else to what it has not yet seen, and keeps off
    the floor. When a new task begins, every kind is untried again.
    """

    def begin(self, batch: Batch, rng: ActionRng) -> None:
        super().begin(batch, rng)
        self._untried = np.ones((batch.count, UNSEEN + 1), bool)

    def _aims(self, step: Transition, playing: NDArray[np.intp]) -> tuple[NDArray[np.bool_], NDArray]:
        self._untried[playing, self._batch.grids[playing, self._batch.episodes["cell"][playing]]] = False
        self._untried[step.progressed] = True
        tolls = np.ones((len(playing), UNSEEN + 1))
        tolls[:, FLOOR] = _FLOOR_TOLL
        tolls[:, UNSEEN] = _UNSEEN_TOLL
        return self._untried[playing], tolls


class Searcher(_Walker):
    """It knows the role of every tile, and so shows how many steps a perfect memory needs with an agent's view.

    It takes the shortest clean way to a goal that it has seen. If there is none, it goes towards the nearest cell that
    it has not seen, which is frontier-based exploration (Yamauchi 1997).
    """

    def _aims(self, step: Transition, playing: NDArray[np.intp]) -> tuple[NDArray[np.bool_], NDArray]:
        by_label = self._batch.first_routes(playing, 1)[:, 0]
        roles = np.repeat(by_label[:, :1], UNSEEN + 1, 1)
        roles[:, FIRST_OBJECT : FIRST_OBJECT + by_label.shape[1] - 1] = by_label[:, 1:]
        wanted = roles == Role.GOAL
        wanted[:, UNSEEN] = True
        tolls = np.where(roles == Role.FORBIDDEN, 2 * _DETOUR, 1)
        tolls[:, UNSEEN] = _DETOUR
        return wanted, tolls
