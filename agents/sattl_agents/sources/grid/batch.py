"""The engine as a batch, with training's curriculum."""

from collections.abc import Sequence

import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import NDArray

from sattl.errors import SattlError
from sattl.following.routes import Routes
from sattl_agents.sources.grid.curiosity import Curiosity
from sattl_agents.sources.grid.settings import GridSettings
from sattl_agents.sources.source import Batch, Transition
from sattl_agents.spaces import Rows
from sattl_envs.engine.board import Family
from sattl_envs.engine.simulator import NO_CUT, Simulator
from sattl_envs.levels.grids import level_at, load_levels
from sattl_envs.levels.level import Level
from sattl_envs.worlds.world import TRAINING_SIZES, World

FAMILY_NAMES = tuple(family.name.lower() for family in Family)
_STORED_AS = {"size": "side"}  # in checkpoints, since the first release


class GridBatch(Batch):
    """For evaluation. Its labels are the object under the agent, or -1."""

    mode, cut = AutoresetMode.DISABLED, NO_CUT

    def __init__(self, simulator: Simulator) -> None:
        self.simulator, self.count = simulator, simulator.count

    def reset(self, seeds: NDArray[np.uint64]) -> None:
        self.simulator.reset(seeds)

    def observe(self) -> Rows:
        return self.simulator.observe()

    def step(self, actions: NDArray) -> Transition:
        return self.advance(actions)

    def advance(self, actions: NDArray) -> Transition:
        step = self.simulator.step(actions, self.mode, self.cut)
        return Transition(
            observations=step.observations,
            final_observations=step.final_observations,
            rewards=step.rewards,
            bonuses=np.zeros(self.count),
            terminated=step.terminated,
            truncated=step.truncated,
            finished=step.finished,
            progressed=step.progressed,
            violations=step.violations,
            labels=step.objects,
        )

    def families(self) -> NDArray[np.str_]:
        return np.array(FAMILY_NAMES)[self.simulator.families()]

    def routes(self, envs: NDArray[np.intp], window: int) -> Sequence[Routes]:
        return self.simulator.routes(envs, window)

    def last_labels(self) -> NDArray[np.int64]:
        return self.simulator.last_labels()

    def names(self, labels: NDArray) -> list[list[str]]:
        return [[self.simulator.world.objects[label]] if label >= 0 else [] for label in labels.tolist()]

    def formula(self, env: int) -> str:
        return str(self.simulator.snapshot(env).formula)

    def levels(self, envs: NDArray[np.intp]) -> list[Level]:
        return [level_at(self.simulator.snapshot(env)) for env in envs]

    def load(self, levels: Sequence[Level]) -> None:
        load_levels(self.simulator, np.arange(self.count), levels)

    def solvable(self) -> NDArray[np.bool_]:
        return self.simulator.solvable()


class TrainingBatch(GridBatch):
    """LTLf pays nothing on the way, so a bonus pays 1 for each task less, and takes it back for each task more."""

    mode = AutoresetMode.SAME_STEP

    def __init__(self, simulator: Simulator, settings: GridSettings) -> None:
        super().__init__(simulator)
        self.settings = settings
        self.curiosity: Curiosity | None = None
        self._unpaid = np.zeros(0)

    def reset(self, seeds: NDArray[np.uint64]) -> None:
        super().reset(seeds)
        self.curiosity = Curiosity(self.simulator) if self.settings.curiosity else None

    def step(self, actions: NDArray) -> Transition:
        before, poses = self.simulator.state_rows(), self.simulator.poses()
        step = self.advance(actions)
        if self.curiosity:
            step.bonuses[:] = self.settings.curiosity * self.curiosity.discoveries(step.remembering)
        step.bonuses[(poses == self.simulator.poses()) & step.remembering] -= self.settings.bump_cost
        moved = step.progressed & ~step.ended
        if len(self._unpaid) < len(self.simulator.tables.states):  # a sampler adds shapes
            self._unpaid = np.concatenate([shape.unpaid_tasks for shape in self.simulator.shapes])
        step.bonuses[moved] += self._unpaid[before[moved]] - self._unpaid[self.simulator.state_rows()[moved]]
        return step

    def schedule(self, progress: float) -> None:
        settings = self.settings
        per_task = round(settings.cut + progress * max(settings.final_cut - settings.cut, 0))
        self.cut = per_task * (settings.depth or 1) if settings.cut else NO_CUT
        self.simulator.weigh_sizes(training_sizes(self.simulator.world, settings, progress))

    def arrays(self) -> dict[str, NDArray] | None:
        if not self.simulator.is_all_in_arrays:
            return None
        episodes = self.simulator.episodes
        arrays: dict[str, NDArray] = {
            f"episodes/{_STORED_AS.get(name, name)}": episodes[name] for name in episodes.dtype.names or ()
        }
        return arrays | {"grids": self.simulator.grids} | ({"seen": self.curiosity.seen} if self.curiosity else {})

    def restored(self) -> None:
        if self.simulator.episodes["shape"].max() >= len(self.simulator.shapes):
            raise SattlError("the checkpoint was made with other tasks than run.json names. Undo any edits to it.")


def training_sizes(world: World, settings: GridSettings, progress: float = 0.0) -> dict[int, float]:
    """Every size that the run will use, with its weight at this point."""
    if settings.size is not None:
        return {settings.size: 1.0}
    sizes = world.early_sizes if progress < 0.4 else TRAINING_SIZES
    larger = range(max(sizes) + 1, (settings.largest or 0) + 1)
    return sizes | {size: min(4 * progress, 1) / len(larger) for size in larger}
