"""The grid worlds for followers, which are shown a role for each object in place of an instruction."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import NDArray

from sattl.following.guide import Guide
from sattl.following.routes import Tasks
from sattl_agents.networks.encoder import Encoder
from sattl_agents.sources.grid.batch import TrainingBatch
from sattl_agents.sources.grid.roles import UNKNOWN, PictureRoles, TextRoles, follower_rows
from sattl_agents.sources.grid.settings import GridSettings
from sattl_agents.sources.grid.spaces import GridSpaces
from sattl_agents.sources.source import Transition
from sattl_agents.spaces import Rows
from sattl_envs.engine.simulator import Simulator
from sattl_envs.tasks.shape import MAX_SLOTS
from sattl_envs.worlds.world import World

_BLIND = 4  # one environment in this many is never told the label, as `Agent.act` is not


class RoleSpaces(GridSpaces):
    def __init__(self, world: World, window: int) -> None:
        super().__init__(world)
        self.window = window

    def build_encoder(self, settings: Any, module: str) -> Encoder:
        return (TextRoles if self.world.vocabulary else PictureRoles)(self.world, settings, self.window)

    def require_showable(self, guide: Guide) -> None:
        """Anything is."""

    def with_tasks(self, rows: Rows, tasks: Tasks, labels: NDArray[np.integer]) -> Rows:
        return follower_rows(rows, np.where(labels < 0, UNKNOWN, labels), tasks)


class RoleBatch(TrainingBatch):
    """Shows the first route from each state and, at a task's first step, the label that began it.

    The agent cannot see what it stands on, and its memory restarts there. Told at every step, it learns to stand still.
    """

    mode = AutoresetMode.DISABLED  # since the last observation needs the episode that it ends

    def __init__(self, simulator: Simulator, settings: GridSettings, spaces: RoleSpaces) -> None:
        super().__init__(simulator, settings)
        self.spaces, self._shown = spaces, np.zeros((0, spaces.window, 1 + MAX_SLOTS), np.uint8)
        self._told = np.arange(self.count) % _BLIND != _BLIND - 1
        self._begun = np.zeros(self.count, bool)  # the last step began a task

    def reset(self, seeds: NDArray[np.uint64]) -> None:
        super().reset(seeds)
        self._begun[:] = False

    def arrays(self) -> dict[str, NDArray] | None:
        arrays = super().arrays()
        return arrays and arrays | {"begun": self._begun}

    def observe(self) -> Rows:
        return self._rows(self.simulator.observe(), slice(None))

    def advance(self, actions: NDArray) -> Transition:
        step = super().advance(actions)
        self._begun[:] = step.progressed & ~step.ended
        final, ended = self._rows(step.observations, slice(None)), step.ended
        rows = final.copy()
        if ended.any():
            rows[ended] = self._rows(self.simulator.reset(which=ended)[ended], ended)
        return step._replace(observations=rows, final_observations=final)

    def _rows(self, plain: Rows, which: Any) -> Rows:
        by_letter = self._first_routes()[self.simulator.state_rows()[which]]
        tasks = np.take_along_axis(by_letter, self.simulator.letters()[which, None], 2)
        return self.spaces.with_tasks(plain, tasks, np.where(self._told & self._begun, self.last_labels(), -1)[which])

    def _first_routes(self) -> Tasks:
        """For the states of all the shapes, to which a sampler may add."""
        if len(self._shown) < len(self.simulator.tables.states):
            known = int(np.searchsorted(self.simulator.tables.shapes["first_state"], len(self._shown)))
            new = [
                np.pad(
                    shape.routes(state, self.spaces.window).tasks[:1],
                    [(0, 0), (0, 0), (0, MAX_SLOTS - len(shape.slots))],
                )
                for shape in self.simulator.shapes[known:]
                for state in range(len(shape.tasks))
            ]
            self._shown = np.concatenate([self._shown, *new])
        return self._shown
