"""The baseline that shows how much of a grid world's score needs no understanding of instructions."""

import numpy as np
from numpy.typing import NDArray

from sattl.errors import SattlError
from sattl_envs.batch import Batch, Transition
from sattl_envs.players import ActionRng
from sattl_envs.worlds.grid.batch import GridBatch
from sattl_envs.worlds.grid.engine.frontier import UNSEEN, first_actions


class BlindWalker:
    """A `Player` that never reads the instruction. It steps on each kind of object in turn, and keeps off the floor.

    It sees an agent's 5x5 cells, and remembers them. It goes to the nearest kind of tile that it has not yet tried, or
    else to what it has not yet seen. When a new task begins, every kind is untried again.
    """

    is_batched = True

    def begin(self, batch: Batch, rng: ActionRng) -> None:
        if not isinstance(batch, GridBatch):
            raise SattlError("the blind walker is for minecraft and minigrid")
        self._batch = batch
        self._rng = rng
        self._maps = np.full_like(batch.grids, UNSEEN)
        self._tried = np.zeros((batch.count, UNSEEN + 1), np.uint8)

    def act(self, step: Transition, playing: NDArray[np.intp]) -> NDArray:
        batch = self._batch
        rows = playing[:, None]
        cells = batch.cells_in_view(playing)[0]
        self._maps[rows, cells] = batch.grids[rows, cells]
        self._tried[playing, batch.grids[playing, batch.episodes["cell"][playing]]] = True
        self._tried[step.progressed] = False
        poses = batch.poses()[playing]
        sizes = batch.episodes["size"][playing]
        actions = first_actions(self._maps[playing], self._tried[playing], poses, sizes, batch.world.turns)
        at_random = self._rng.uniform(playing, 1)[:, 0] * len(batch.world.actions)
        return np.where(actions < 0, at_random.astype(int), actions)
