"""An episode in a grid world as a moment."""

import math
from functools import lru_cache

import numpy as np

from sattl.logic.syntax import Task, rename
from sattl_envs.engine.board import FIRST_OBJECT, INSTRUCTION_LENGTH, VIEW, WALL
from sattl_envs.engine.geometry import view_offsets
from sattl_envs.engine.simulator import Simulator
from sattl_envs.engine.snapshot import Snapshot
from sattl_envs.observations import Observations
from sattl_envs.rendering.moments import Ground, Mark, Moment, Point, Progress, Scene, View
from sattl_envs.worlds.world import SYMBOLS, Bytes, World

_ROWS_AROUND = ("2 north", "1 north", "the agent's row", "1 south", "2 south")
_ROWS_AHEAD = ("4 ahead", "3 ahead", "2 ahead", "1 ahead", "the agent's row")


def moment_of(simulator: Simulator, env: int) -> Moment:
    snapshot = simulator.snapshot(env)
    world, size, episode = snapshot.world, snapshot.size, snapshot.episode
    heading = (1 - snapshot.heading) * math.pi / 2 if world.turns else None
    scene = Scene(_ground(world, size, snapshot.grid.tobytes()), _centre(size, *snapshot.position), heading)
    task = snapshot.task and rename(snapshot.task, snapshot.objects)
    assert isinstance(task, Task | None)
    names, row = tuple(snapshot.objects.items()), int(episode["state"])
    return Moment(
        world.name,
        scene,
        int(episode["steps"]),
        Progress(snapshot.formula, task, snapshot.finished, snapshot.shape.guide, row, names),
        int(episode["completed"]),
        int(episode["violations"]),
        snapshot.total_reward,
        _view(snapshot, simulator.observe()[env]),
    )


@lru_cache(maxsize=16)
def _ground(world: World, size: int, tiles: bytes) -> Ground:
    cells = [(tile, _centre(size, *divmod(index, size))) for index, tile in enumerate(tiles)]
    marks = tuple(Mark(world.objects[tile - FIRST_OBJECT], *at, 0.5) for tile, at in cells if tile >= FIRST_OBJECT)
    return Ground(size / 2, marks, size, tuple(at for tile, at in cells if tile == WALL), world.icon)


def _centre(size: int, row: float, column: float) -> Point:
    return column + 0.5 - size / 2, size / 2 - row - 0.5


def _view(snapshot: Snapshot, observation: Bytes) -> View:
    world = snapshot.world
    seen = Observations(world, "pixels").from_rows(observation)
    cells = view_offsets(world.turns)[:, snapshot.heading].T + snapshot.position
    corners = _centre(snapshot.size, *cells.min(0) - 0.5), _centre(snapshot.size, *cells.max(0) + 0.5)
    rows = _ROWS_AHEAD if world.turns else _ROWS_AROUND
    if world.vocabulary:
        return View(seen["image"], rows, corners)
    words = {world.tile(name): name for name in world.objects} | {world.symbol(name): name for name in SYMBOLS}
    instruction = np.reshape(observation[:INSTRUCTION_LENGTH], (-1, VIEW)).tolist()
    spelled = (" ".join(words[tile] for tile in row if tile in words) or "(blank)" for row in instruction)
    return View(seen, (*(f"task: {text}" for text in spelled), *rows), corners)
