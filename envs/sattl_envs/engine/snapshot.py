"""One episode at one moment, in plain terms: what the planner and the renderers read."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from sattl.logic.syntax import Formula, rename
from sattl.machines.rewards import Rewards
from sattl_envs.engine.records import PADDING
from sattl_envs.tasks.instruction import Instruction
from sattl_envs.tasks.shape import Shape
from sattl_envs.worlds.world import FIRST_OBJECT, Bytes, World


@dataclass(frozen=True)
class Snapshot:
    world: World
    shape: Shape
    rewards: Rewards
    episode: np.void
    padded_grid: Bytes

    @property
    def size(self) -> int:
        return int(self.episode["side"])

    @property
    def grid(self) -> Bytes:
        """Tile indices by row and column, the wall included."""
        stride = self.size + 2 * PADDING
        return self.padded_grid[: stride**2].reshape(stride, stride)[PADDING:-PADDING, PADDING:-PADDING]

    @property
    def position(self) -> tuple[int, int]:
        row, column = divmod(int(self.episode["cell"]), self.size + 2 * PADDING)
        return row - PADDING, column - PADDING

    @property
    def heading(self) -> int:
        """0 is north, and so on clockwise."""
        return int(self.episode["heading"])

    @property
    def objects(self) -> dict[str, str]:
        """The object in each of the shape's slots."""
        tiles = self.episode["tile_of"][1:].tolist()
        return {slot: self.world.objects[tiles[i] - FIRST_OBJECT] for i, slot in enumerate(self.shape.slots)}

    @property
    def formula(self) -> Formula:
        return rename(self.shape.formula, self.objects)

    @property
    def instruction(self) -> str:
        """The task that the agent is shown, or nothing once the formula is finished."""
        shown = self.shape.instructions[self.episode["state"]]
        return "" if shown is None else _describe(shown, tuple(self.objects.items()))


@lru_cache(maxsize=4096)
def _describe(instruction: Instruction, objects: tuple[tuple[str, str], ...]) -> str:
    return str(rename(instruction.task(), dict(objects)))
