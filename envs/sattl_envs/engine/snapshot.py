"""One episode at one moment, in plain terms: what the planner and the renderers read."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from sattl.logic.ltlf import Ltlf
from sattl.logic.syntax import Formula, Task, rename
from sattl.machines.rewards import Rewards
from sattl_envs.engine.board import FIRST_OBJECT, PADDING, Outcome
from sattl_envs.tasks.instruction import Instruction
from sattl_envs.tasks.shape import Shape, payments
from sattl_envs.worlds.world import Bytes, World


@dataclass(frozen=True)
class Snapshot:
    world: World
    shape: Shape
    rewards: Rewards
    episode: np.void
    padded_grid: Bytes

    @property
    def size(self) -> int:
        return int(self.episode["size"])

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
    def formula(self) -> Formula | Ltlf:
        return rename(self.shape.formula, self.objects)

    @property
    def finished(self) -> bool:
        return bool(self.shape.outcomes[self.episode["state"], 0, 0] == Outcome.OVER)

    @property
    def total_reward(self) -> float:
        """So far. It follows from the counts."""
        steps, completed, violations = (int(self.episode[key]) for key in ("steps", "completed", "violations"))
        failed = not (self.finished or self.task)
        counts = {Outcome.FINISH: int(self.finished), self.shape.progress: completed - self.finished}
        counts |= {Outcome.FAIL: 1} if failed else {Outcome.VIOLATION: violations}
        counts[Outcome.STEP] = steps - sum(counts.values())
        return sum(payments(self.rewards)[outcome] * count for outcome, count in counts.items())

    @property
    def task(self) -> Task | None:
        """Over the slots: what the instruction shows, or a task that is too wide for it. None once the run is over."""
        shown = self.shape.instructions[self.episode["state"]]
        return _task_of(shown) if shown else self.shape.tasks[self.episode["state"]]

    @property
    def instruction(self) -> str:
        """`task` as text."""
        return _describe(task, tuple(self.objects.items())) if (task := self.task) else ""


_task_of = lru_cache(maxsize=4096)(Instruction.task)


@lru_cache(maxsize=4096)
def _describe(task: Task, objects: tuple[tuple[str, str], ...]) -> str:
    return str(rename(task, dict(objects)))
