"""Names for tiles, overheard from the labelling function in training episodes."""

import numpy as np
from numpy.typing import NDArray

from sattl_agents.sources.source import Transition
from sattl_envs.engine.board import INSTRUCTION_LENGTH, VIEW
from sattl_envs.worlds.world import Bytes, World

_VIEW = slice(INSTRUCTION_LENGTH, INSTRUCTION_LENGTH + VIEW**2)
_AHEAD = INSTRUCTION_LENGTH + VIEW * (VIEW - 2) + VIEW // 2


class Grounding:
    """After a step forward, the label names the tile that was ahead. No label pairs it with the padding."""

    def __init__(self, world: World) -> None:
        self.forward = world.actions.index("forward")
        self.shape = (len(world.atlas), 2 * len(world.vocabulary))
        self.words = np.array([*map(world.spell, world.objects), (0, 0)]) + np.array([0, len(world.vocabulary)])

    def counts(self, before: Bytes, actions: NDArray[np.int64], steps: Transition) -> NDArray[np.float32]:
        """How often each tile was heard with each colour word and each shape word, over a rollout."""
        after = np.where(steps.ended[..., None], steps.final_observations, steps.observations)
        changed = (after != before)[..., _VIEW].any(-1)  # a bump changes no view
        moved = (actions == self.forward) & changed
        pairs = before[moved][:, _AHEAD, None].astype(np.intp) * self.shape[1] + self.words[steps.labels[moved]]
        counts = np.bincount(pairs.ravel(), minlength=self.shape[0] * self.shape[1])
        return counts.reshape(self.shape).astype(np.float32)
