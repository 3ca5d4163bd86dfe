"""One episode of a grid world at one moment: as a level, as a picture's moment, and as the planner's product."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from sattl.logic.languages import AnyFormula
from sattl.logic.syntax import rename
from sattl.machines.rules import Rules
from sattl_envs.batch import Snapshot
from sattl_envs.levels.level import Level, Pose
from sattl_envs.planning.planner import PoseGraph, Product
from sattl_envs.rendering.moments import AgentView, Ground, Mark, Moment, Point, Progress, Scene
from sattl_envs.worlds.grid.engine.board import FIRST_OBJECT, INSTRUCTION_LENGTH, PADDING, VIEW, WALL, Outcome
from sattl_envs.worlds.grid.engine.geometry import moves_on, view_offsets
from sattl_envs.worlds.grid.grid import SYMBOLS, Bytes, Grid
from sattl_envs.worlds.grid.observations import TileObservations
from sattl_envs.worlds.grid.tasks.shape import Shape

_ROWS_AROUND = ("2 north", "1 north", "the agent's row", "1 south", "2 south")
_ROWS_AHEAD = ("4 ahead", "3 ahead", "2 ahead", "1 ahead", "the agent's row")


@dataclass
class GridSnapshot(Snapshot):
    """Copies of the engine's records of the episode, and its observation."""

    world: Grid
    shape: Shape
    rules: Rules
    episode: np.void
    padded_grid: Bytes
    observation: Bytes

    @property
    def size(self) -> int:
        """The side of the map, wall included."""
        return int(self.episode["size"])

    @property
    def grid(self) -> Bytes:
        """Tile indices by row and column, the wall included."""
        stride = self.size + 2 * PADDING
        return self.padded_grid[: stride**2].reshape(stride, stride)[PADDING:-PADDING, PADDING:-PADDING]

    @property
    def position(self) -> tuple[int, int]:
        """The agent's row and column."""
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
        return {slot: self.world.tile_names[tile] for slot, tile in zip(self.shape.slots, tiles, strict=False)}

    @property
    def formula(self) -> AnyFormula:
        return rename(self.shape.formula, self.objects)

    def level(self) -> Level:
        start = Pose(*self.position, self.heading if self.world.turns else None)
        return replace(self.world.level_of(self.grid, start), formula=self.formula)

    def product(self) -> Product:
        episode = self.episode
        size = self.size
        grid = self.padded_grid[: (size + 2 * PADDING) ** 2]
        moves = _moves((grid == WALL).tobytes(), size, self.world.turns)
        poses = PoseGraph(4 * int(episode["cell"]) + self.heading, moves, episode["letter_of"].take(grid).repeat(4))
        steps_left = 0 if episode["ended"] else int(episode["horizon"] - episode["steps"])
        return Product(poses, self.shape.guide_paying(self.rules), int(episode["state"]), steps_left)

    def moment(self) -> Moment:
        world = self.world
        episode = self.episode
        heading = (1 - self.heading) * math.pi / 2 if world.turns else None
        scene = Scene(_ground(world, self.size, self.grid.tobytes()), _centre(self.size, *self.position), heading)
        row = int(episode["state"])
        task = self.shape.shown_tasks[row]
        finished = self.shape.table.is_finished(row)
        names = tuple(self.objects.items())
        progress = Progress(self.formula, task and rename(task, self.objects), finished, self.shape.guide, row, names)
        steps, completed, violations = (int(episode[key]) for key in ("steps", "completed", "violations"))

        # The engine keeps no return, but it follows from the counts.
        counts = {Outcome.FINISH: int(finished), self.shape.progress: completed - finished}
        counts |= {Outcome.VIOLATION: violations} if finished or task else {Outcome.FAIL: 1}
        counts[Outcome.STEP] = steps - sum(counts.values())
        total = sum(self.shape.payments(self.rules)[outcome] * count for outcome, count in counts.items())
        return Moment(world.name, scene, steps, progress, completed, violations, total, self._view())

    def _view(self) -> AgentView:
        world = self.world
        seen = TileObservations(world, "pixels").from_rows(self.observation)
        cells = view_offsets(world.turns)[:, self.heading].T + self.position
        corners = _centre(self.size, *cells.min(0) - 0.5), _centre(self.size, *cells.max(0) + 0.5)
        rows = _ROWS_AHEAD if world.turns else _ROWS_AROUND
        if world.vocabulary:
            return AgentView(seen["image"], rows, corners)
        words = {world.tile(name): name for name in world.objects} | {world.symbol(name): name for name in SYMBOLS}
        instruction = np.reshape(self.observation[:INSTRUCTION_LENGTH], (-1, VIEW)).tolist()
        spelled = (" ".join(words[tile] for tile in row if tile in words) or "(blank)" for row in instruction)
        return AgentView(seen, (*(f"task: {text}" for text in spelled), *rows), corners)


@lru_cache(maxsize=16)
def _moves(walls: bytes, size: int, turns: bool) -> NDArray[np.intp]:
    return moves_on(np.frombuffer(walls, np.uint8) * np.uint8(WALL), size, turns)


@lru_cache(maxsize=16)
def _ground(world: Grid, size: int, tiles: bytes) -> Ground:
    cells = [(tile, _centre(size, *divmod(index, size))) for index, tile in enumerate(tiles)]
    marks = tuple(Mark(world.tile_names[tile], *at, 0.5) for tile, at in cells if tile >= FIRST_OBJECT)
    walls = tuple(at for tile, at in cells if tile == WALL)
    return Ground(size / 2, marks, size, walls, world.icon, world.objects)


def _centre(size: int, row: float, column: float) -> Point:
    return column + 0.5 - size / 2, size / 2 - row - 0.5
