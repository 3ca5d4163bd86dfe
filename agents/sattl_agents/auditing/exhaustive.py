"""Plays every level of a grid world, of one size and with few objects."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, islice, permutations, product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sattl.errors import LimitError, require_known
from sattl.logic.languages import AnyFormula
from sattl_agents.auditing.replay import Failure, Replayer, solvable_in
from sattl_agents.auditing.sampling import Findings
from sattl_agents.evaluation.playing import ProgressLog
from sattl_envs.failures import KINDS
from sattl_envs.levels.level import Pose
from sattl_envs.worlds.grid.batch import GridBatch
from sattl_envs.worlds.grid.engine.board import FLOOR, WALL
from sattl_envs.worlds.grid.grid import Bytes
from sattl_envs.worlds.grid.tasks.families import fixed_shape
from sattl_envs.worlds.grid.world import GridWorld

MAX_LEVELS = 50_000_000
_KEPT = 8  # failures of each kind in each batch, from which the simplest are chosen


class LevelSpace(NamedTuple):
    """The levels with no inner walls in which the agent starts on the floor, among up to `most` objects."""

    world: GridWorld
    size: int
    most: int
    goals: tuple[str, ...]  # there is at most one of each
    others: tuple[str, ...]  # there is any number of each
    formula: AnyFormula

    @classmethod
    def of(
        cls, world: GridWorld, formula: AnyFormula, size: int, most: int, distractors: Sequence[str]
    ) -> "LevelSpace":
        """The levels with a formula's objects and `distractors`. It refuses too many to play."""
        for name in distractors:
            require_known(f"{world.name} object", name, world.objects)
        shape = fixed_shape(world, world.splits[0], formula)
        reached, avoided, walked = shape.roles
        only_reached = reached & ~avoided & ~walked  # a bit per letter. Letter 0 is the floor.
        goals = tuple(name for letter, name in enumerate(shape.slots, 1) if only_reached >> letter & 1)
        others = tuple(name for name in dict.fromkeys([*shape.slots, *distractors]) if name not in goals)
        space = cls(world, size, min(most, (size - 2) ** 2 - 1), goals, others, formula)
        if (count := space.count_levels()) > MAX_LEVELS:
            about = f"{count:,}" if count < 10**15 else f"about 10^{round(math.log10(count))}"
            raise LimitError(
                f"that is {about} levels, and at most {MAX_LEVELS:,} are played. Use fewer objects, or a smaller size."
            )
        return space

    @property
    def headings(self) -> int:
        """How many ways the agent can face."""
        return 4 if self.world.turns else 1

    def count_levels(self) -> int:
        """How many there are, found without listing them."""
        cells = (self.size - 2) ** 2
        total = 0
        for objects in range(self.most + 1):
            namings = sum(
                math.comb(objects, goals) * math.perm(len(self.goals), goals) * len(self.others) ** (objects - goals)
                for goals in range(min(objects, len(self.goals)) + 1)
            )
            total += math.comb(cells - 1, objects) * namings
        return cells * self.headings * total

    def describe(self) -> str:
        """The levels in words, for an audit's report."""
        kinds = [f"at most one {name}" for name in self.goals] + [f"any number of {name}" for name in self.others]
        start = "on any floor cell, with any heading" if self.world.turns else "on any floor cell"
        objects = f"up to {self.most} objects ({', '.join(kinds) or 'none'})"
        return f"every level of size {self.size} with no inner walls, {objects}, and the agent {start}"

    def batches(self, width: int) -> Iterator[tuple[Bytes, NDArray[np.intp]]]:
        """Every level once, as up to `width` grids and poses at a time. Those with the fewest objects come first."""
        inner = self.size - 2
        for objects in range(self.most + 1):
            for tiles in self._namings(objects):
                poses = product(range(inner**2), range(self.headings))
                rows = ((*pose, *places) for pose in poses for places in combinations(range(inner**2 - 1), objects))
                while batch := list(islice(rows, width)):
                    yield self._maps(np.array(batch, np.intp), tiles)

    def _maps(self, table: NDArray[np.intp], tiles: list[int]) -> tuple[Bytes, NDArray[np.intp]]:
        """A row of `table` is the agent's inner cell and its heading, then each tile's place among the other cells."""
        inner = self.size - 2
        agent, heading, places = np.split(table, [1, 2], 1)
        cells = np.full((len(table), inner**2), FLOOR, np.uint8)
        np.put_along_axis(cells, places + (places >= agent), np.array(tiles, np.uint8), 1)
        grids = np.pad(cells.reshape(-1, inner, inner), [(0, 0), (1, 1), (1, 1)], constant_values=WALL)
        return grids, np.hstack([1 + agent // inner, 1 + agent % inner, heading])

    def _namings(self, objects: int) -> Iterator[list[int]]:
        """The tile on each of that many cells."""
        for count in range(min(objects, len(self.goals)) + 1):
            for places, goals, others in product(
                combinations(range(objects), count),
                permutations(self.goals, count),
                product(self.others, repeat=objects - count),
            ):
                names = list(others)
                for place, goal in zip(places, goals, strict=True):
                    names.insert(place, goal)
                yield list(map(self.world.tile, names))


def search_all(replayer: Replayer, space: LevelSpace) -> Findings[Failure]:
    """Play every level of the space that can be solved."""
    findings = Findings[Failure]()
    progress = ProgressLog("", space.count_levels())
    for grids, poses in space.batches(space.world.width):
        solvable = solvable_in(_load(space, grids, poses))
        findings.unsolvable += int((~solvable).sum())
        grids = grids[solvable]
        poses = poses[solvable]
        for start in range(0, len(grids), replayer.width):
            part = slice(start, start + replayer.width)
            _play(replayer, space, grids[part], poses[part], findings)
        progress("the player", findings.episodes + findings.unsolvable)
    return findings


def _play(
    replayer: Replayer, space: LevelSpace, grids: Bytes, poses: NDArray[np.intp], findings: Findings[Failure]
) -> None:
    """Play some levels, and add how they went to `findings`."""
    world = space.world
    played = replayer.play(_load(space, grids, poses), np.zeros(len(grids), np.uint64))
    kinds = played.kinds
    findings.episodes += len(grids)
    findings.counts.update(kinds[kinds != ""].tolist())
    for kind in KINDS:
        failed = np.flatnonzero(kinds == kind)
        for env in failed[played.lengths[failed].argsort(kind="stable")[:_KEPT]].tolist():
            row, column, heading = poses[env].tolist()
            level = world.level_of(grids[env], Pose(row, column, heading if world.turns else None))
            level = replace(level, formula=space.formula, seed=0, deterministic=True)
            findings.keep([Failure(level, kind, int(played.lengths[env]))])


def _load(space: LevelSpace, grids: Bytes, poses: NDArray[np.intp]) -> GridBatch:
    """A batch in which an episode has just begun on each of these maps."""
    batch = space.world.open(len(grids), size=5)
    batch.load_maps(np.arange(len(grids)), space.formula, grids, poses)
    return batch
