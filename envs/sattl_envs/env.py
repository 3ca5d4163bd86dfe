"""One world as a Gymnasium environment."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode

from sattl.errors import SattlError, require_whole
from sattl.logic.ltlf import Ltlf
from sattl.logic.syntax import Formula
from sattl.machines.rewards import PAPER_REWARDS, Rewards
from sattl_envs import rendering
from sattl_envs.arguments import checked_options
from sattl_envs.engine.snapshot import Snapshot
from sattl_envs.levels.grids import level_at, load_levels
from sattl_envs.levels.level import Level
from sattl_envs.levels.options import given_levels
from sattl_envs.observations import Observations
from sattl_envs.planner import Plan, best_plan, shortest_plan
from sattl_envs.rendering.grids import moment_of
from sattl_envs.rendering.moments import Moment
from sattl_envs.scenario import Sizes, build_simulator
from sattl_envs.tasks.sampling import Tasks
from sattl_envs.worlds.world import Bytes, World


class WorldEnv(gymnasium.Env):
    """Follow a formula on a fresh map. docs/worlds.md has the details.

    Actions: up, right, down, left in Minecraft; left, right, forward in MiniGrid.
    Observations: the current task and a 5x5 view, as `observation="tiles"` (indices into `atlas`) or "pixels".
    Rewards: +1 for completing a task, -1 for a violation, otherwise -0.05; or as `rewards` says.
    End: terminated when the formula is finished or, if it is LTLf, violated; truncated at the horizon.
    Info: `finished`, `violations`, `completed` (tasks), `object` (under the agent, an index into `objects`,
    or -1) and `instruction` (text).

    Args:
        world: its name. The id gives it.
        split: the objects that tasks and distractors are drawn from.
        size: the side of the map, wall included, or a mapping from side to weight. By default 7 to 10.
        formula: SATTL or LTLf over the world's objects, a list of such to draw from, a function from a NumPy
            generator to one, or a `Composite`, `Generated` or `Control`. By default, atomic tasks.
        families: which of reach, escape, follow and avoid to sample.
        render_mode: "rgb_array" or "ansi". With either, the episode is kept for `draw`.
    """

    metadata = {"render_modes": list(rendering.MODES), "render_fps": World.fps}  # noqa: RUF012

    def __init__(
        self,
        world: str,
        *,
        split: str = "train",
        size: Sizes = None,
        formula: Tasks = None,
        families: Sequence[str] | None = None,
        observation: str = "tiles",
        rewards: Rewards = PAPER_REWARDS,
        render_mode: str | None = None,
    ) -> None:
        self._simulator = build_simulator(
            world, 1, split=split, size=size, formula=formula, families=families, rewards=rewards, misfits="warn"
        )
        self._observations = Observations(self._simulator.world, observation)
        self.observation_space = self._observations.space()
        self.action_space = gymnasium.spaces.Discrete(len(self._simulator.world.actions))
        self.objects = self._simulator.world.objects
        self.render_mode = rendering.checked_mode(render_mode)
        self._tasks, self._history = formula, list[Moment]()
        self._start: Level | Snapshot | None = None

    @property
    def atlas(self) -> Bytes:
        """The image of each tile index."""
        return self._simulator.world.atlas

    @property
    def formula(self) -> Formula | Ltlf:
        """This episode's whole formula."""
        return self._simulator.snapshot(0).formula

    @property
    def level(self) -> Level:
        """Where this episode began. `reset(options={"level": ...})` begins there again."""
        if self._start is None:
            raise SattlError("there is no episode yet. Call reset() first.")
        return self._start if isinstance(self._start, Level) else level_at(self._start)

    def plan(self, *, shortest: bool = False) -> Plan:
        """The rest of this episode with the best return, found by seeing the whole map.

        Args:
            shortest: take the fewest steps that finish without a violation instead, if any do.
        """
        return (shortest_plan if shortest else best_plan)(self._simulator.snapshot(0))

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        levels = given_levels(
            checked_options(options, "level").get("level"), self._simulator.world.name, self._tasks, 1
        )
        super().reset(seed=None if seed is None else require_whole("seed", seed, 0))
        self._simulator.reset([seed])
        load_levels(self._simulator, np.zeros(1, np.intp), levels)
        self._start, self._history = levels[0] if levels else self._simulator.snapshot(0), []
        return self._observations.from_rows(self._simulator.observe()[0]), self._info(False, 0, 0, -1)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self._simulator.episodes["ended"][0]:
            raise SattlError("the episode has ended. Call reset() first.")
        step = self._simulator.step(np.ravel(action), AutoresetMode.DISABLED)
        values: list[Any] = [column.item() for column in step[2:]]
        reward, terminated, truncated, finished, _, *counts = values
        return (
            self._observations.from_rows(step.observations[0]),
            reward,
            terminated,
            truncated,
            self._info(finished, *counts),
        )

    def render(self) -> Any:
        return self.render_mode and rendering.render(self._history or [moment_of(self._simulator, 0)], self.render_mode)

    def draw(self, path: Path | str) -> None:
        """Write the episode so far, beside its automaton. The environment needs a `render_mode`.

        Args:
            path: ends in .png, .svg or .pdf for a still, or in .gif.
        """
        rendering.draw(self._history, path, self.metadata["render_fps"])

    def _info(self, finished: bool, violations: int, completed: int, under: int) -> dict[str, Any]:
        if self.render_mode:
            self._history.append(moment_of(self._simulator, 0))
        return {
            "finished": finished,
            "violations": violations,
            "completed": completed,
            "object": under,
            "instruction": self._simulator.snapshot(0).instruction,
        }
