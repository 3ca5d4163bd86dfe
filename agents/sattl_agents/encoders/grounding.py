"""Names for tiles, taken from the labelling function in training episodes."""

import numpy as np
from numpy.typing import NDArray

from sattl_envs.batch import Transition
from sattl_envs.worlds.grid.engine.board import INSTRUCTION_LENGTH, VIEW
from sattl_envs.worlds.grid.grid import Bytes, Grid

_VIEW = slice(INSTRUCTION_LENGTH, INSTRUCTION_LENGTH + VIEW**2)
_AHEAD = INSTRUCTION_LENGTH + VIEW * (VIEW - 2) + VIEW // 2


class Grounding:
    """After a step forward, the label names the tile that was ahead. No label pairs it with the padding."""

    def __init__(self, world: Grid) -> None:
        self.forward = world.actions.index("forward")
        self.shape = (len(world.atlas), 2 * len(world.vocabulary))
        self.words = np.array([(0, 0), *map(world.spell, world.objects)]) + np.array([0, len(world.vocabulary)])

    def counts(self, before: Bytes, actions: NDArray[np.int64], steps: Transition) -> NDArray[np.float32]:
        """How often each tile was heard with each colour word and each shape word, over a rollout."""
        changed = (steps.final_observations != before)[..., _VIEW].any(-1)  # a bump changes no view
        moved = (actions == self.forward) & changed
        pairs = before[moved][:, _AHEAD, None].astype(np.intp) * self.shape[1] + self.words[steps.labels[moved]]
        counts = np.bincount(pairs.ravel(), minlength=self.shape[0] * self.shape[1])
        return counts.reshape(self.shape).astype(np.float32)
