"""Any world as a Gymnasium environment."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from sattl.episodes.scores import standard_info
from sattl.errors import SattlError, require_whole
from sattl.machines.catalogue import Specification
from sattl.machines.rewards import Rewards
from sattl.machines.rules import Finish, Rules
from sattl_envs import rendering
from sattl_envs.arguments import batch_of_one, checked_options, require_started
from sattl_envs.batch import Snapshot, Transition, rows_of
from sattl_envs.levels.level import Level
from sattl_envs.planning.planner import Plan, best_plan, shortest_plan
from sattl_envs.recorder import Recorder
from sattl_envs.worlds import find_world
from sattl_envs.worlds.lookup import given_levels
from sattl_envs.worlds.world import World, WorldTasks


class WorldEnv(gymnasium.Env):
    """One environment of a world, in which every reset draws a fresh map. docs/worlds.md has the details.

    Actions: the world's own and, if a task's machine has guesses, one of those with each, as under `TaskWrapper`.
    End: terminated when the task is finished or has failed, or as the world says; truncated at the horizon.
    Info: `propositions` (the label), `finished`, `failed`, `violations` and `completed` (so far in the episode),
    `cost` (1 at a violation), `accepting` and `task` (text). The grid worlds add `object` and `instruction`, and a
    world that forbids some actions adds `action_mask`.

    Args:
        world: its name, which the id gives; or a `World`.
        formula: one task, a list to draw from, a function from a NumPy generator to one, or a `Generated`. The grid
            worlds also take a `Composite` or a `Control`, and by default sample atomic tasks. The others have none.
        rewards: what a formula pays. docs/rewards.md has each world's default.
        finish: as for `Monitor`. The grid worlds take only the default.
        stop_chance: that with which an accepting step of LTL ends the episode, as for `Monitor`.
        render_mode: "rgb_array" or "ansi". With either, the episode is kept for `draw`.
        options: the world's own. The grid worlds take `split`, `size`, `families` and `observation`.

    Attributes:
        atoms, objects: both are the names that formulas can use.
    """

    metadata = {"render_modes": list(rendering.MODES), "render_fps": 4}  # noqa: RUF012

    def __init__(
        self,
        world: str | World,
        *,
        formula: WorldTasks = None,
        rewards: Rewards | None = None,
        finish: Finish = "auto",
        stop_chance: float = Rules.stop_chance,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        self._world = find_world(world)
        rules = Rules(rewards=rewards, finish=finish, stop_chance=stop_chance)
        self._batch = self._world.open(1, formula, rules, **options)
        self._batch.check_instructions(refuse=False)
        self.observation_space = self._batch.observation_space
        self.action_space = self._batch.action_space
        self.atoms = self.objects = self._world.atoms
        self.render_mode = rendering.checked_mode(render_mode)
        self.metadata = self.metadata | {"render_fps": self._world.fps}
        self._start: Snapshot | None = None
        self._given_level: Level | None = None
        self._recorder: Recorder | None = None

    @property
    def atlas(self) -> NDArray[np.uint8] | None:
        """In a grid world, the image of each tile index."""
        return self._world.atlas

    @property
    def formula(self) -> Specification | None:
        """This episode's whole task."""
        return self._batch.snapshot(0).formula

    @property
    def level(self) -> Level:
        """Where this episode began. `reset(options={"level": ...})` begins there again."""
        level = require_started(self._start).level()
        return replace(self._given_level, formula=level.formula) if self._given_level else level

    def plan(self, *, shortest: bool = False) -> Plan:
        """The rest of this episode with the best return, found by seeing the whole map.

        Args:
            shortest: take the fewest steps that finish without a violation instead, if any do.
        """
        return (shortest_plan if shortest else best_plan)(self._batch.snapshot(0).product())

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        levels = given_levels(checked_options(options, "level").get("level"), self._world.name, 1)
        super().reset(seed=None if seed is None else require_whole("seed", seed, 0))
        self._batch.reset(None if seed is None else [seed])
        if levels:
            self._batch.load(np.zeros(1, np.intp), levels)
        self._start = self._batch.snapshot(0)
        self._given_level = levels[0] if levels else None
        self._recorder = Recorder(self._batch) if self.render_mode else None
        return self._report(self._batch.start())

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self._batch.ended[0]:
            raise SattlError("the episode has ended. Call reset() first.")
        step = self._batch.step(batch_of_one(action, self.action_space))
        if self._recorder:
            self._recorder.add(action, step)
        observation, info = self._report(step)
        return observation, step.rewards.item(), step.terminated.item(), step.truncated.item(), info

    def render(self) -> Any:
        if not self.render_mode:
            return None
        return rendering.render(require_started(self._recorder).moments, self.render_mode)

    def draw(self, path: Path | str) -> None:
        """Write the episode so far, beside its automaton. The environment needs a `render_mode`.

        Args:
            path: ends in .png, .svg or .pdf for a still, or in .gif.
        """
        rendering.draw(self._recorder.moments if self._recorder else [], path, self._world.fps)

    def close(self) -> None:
        """Free what the world's simulator holds."""
        self._batch.close()

    def _report(self, step: Transition) -> tuple[Any, dict[str, Any]]:
        batch = self._batch
        label = step.labels.item()
        text = batch.texts().item()
        info = standard_info(
            batch.labels[label],
            step.finished.item(),
            step.failed.item(),
            step.violations.item(),
            step.violation.item(),
            step.accepting.item(),
            text,
        )
        info["completed"] = step.completed.item()
        if step.action_mask is not None:
            info["action_mask"] = step.action_mask[0].astype(np.int8)
        return batch.for_gymnasium(rows_of(step.observations, 0)), info | batch.own_info(label, text)
