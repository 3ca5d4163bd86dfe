"""Makes a `World` of a `Grid`, which describes only objects, maps and tiles."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium import spaces

from sattl.errors import SattlError, require_known
from sattl.hardware import usable_cores
from sattl.machines.rules import Rules
from sattl.routes.alphabet import Alphabet
from sattl_envs.levels.level import Level, Terrain
from sattl_envs.worlds.grid.batch import GridBatch
from sattl_envs.worlds.grid.engine.board import MAX_SIZE, Family
from sattl_envs.worlds.grid.grid import Grid
from sattl_envs.worlds.grid.observations import TileObservations
from sattl_envs.worlds.grid.scenario import grid_formula, open_batch
from sattl_envs.worlds.world import World, WorldTasks

_OPTIONS = ("split", "size", "families", "maps", "walls", "observation", "threads")


class GridWorld(Grid, World):
    """Its maps are made for each episode's task, and one engine both steps and scores them."""

    has_planner = True
    frees_gil = True
    fps = 4
    demonstration = {"size": 10}  # noqa: RUF012
    width = 8192

    def __init__(self) -> None:
        self.alphabet: Alphabet = Alphabet.one_at_a_time(self.name, self.objects)

    def observation_space(self) -> spaces.Space:
        return TileObservations(self, "tiles").space()

    def action_space(self) -> spaces.Space:
        return spaces.Discrete(len(self.actions))

    def open(self, count: int, formula: WorldTasks = None, rules: Rules | None = None, **options: Any) -> GridBatch:
        rules = rules or Rules()
        for name in options:
            require_known(f"{self.name} option", name, _OPTIONS)
        if rules != Rules(rewards=rules.rewards, stop_chance=rules.stop_chance):
            raise SattlError(
                f"{self.name} takes no rule but rewards and stop_chance, since its maps are made for the usual ones. "
                "Leave out finish, or use another world or a wrapper."
            )
        return open_batch(self, count, formula, rules, **options)

    def open_levels(self, levels: Sequence[Level], formula: WorldTasks = None) -> GridBatch:
        batch = self.open(len(levels))
        tasked = [one if one.formula or not formula else replace(one, formula=grid_formula(formula)) for one in levels]
        batch.load(np.arange(len(levels)), tasked)
        return batch

    def terrain(self) -> Terrain:
        return Terrain(self.objects, range(3, MAX_SIZE + 1), walled=True, turns=self.turns)

    def atoms_by_use(self) -> dict[str, Any]:
        return {
            split: {"reach": self.pool(split, Family.REACH), "others": self.pool(split, Family.AVOID)}
            for split in self.splits
        }

    def benchmarks(self) -> dict[str, tuple[int, dict[str, Any]]]:
        threads = min(usable_cores(), 8)
        return {
            "1,024 in tiles": (1024, {}),
            "256 in pixels": (256, {"observation": "pixels"}),
            f"65,536 in tiles, threads={threads}": (65_536, {"threads": threads}),
        }
