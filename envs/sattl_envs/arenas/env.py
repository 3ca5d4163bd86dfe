"""One arena as a Gymnasium environment."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from sattl.errors import SattlError, require_whole
from sattl.machines.rewards import Rewards
from sattl.machines.rules import Finish
from sattl_envs import rendering
from sattl_envs.arenas.game import Game
from sattl_envs.arenas.planner import plan_in_arena
from sattl_envs.arguments import checked_options
from sattl_envs.levels.level import Level
from sattl_envs.planner import Plan
from sattl_envs.rendering.moments import Moment

_ONE = np.ones(1, bool)


class ArenaEnv(gymnasium.Env):
    """LetterWorld, FlatWorld or Zones. docs/arenas.md has the details.

    Observations: the world's own, with or without a formula.
    Info: `propositions`, the atoms that hold. With a formula also `finished`, `failed`, `violations`,
    `completed` (tasks) and `task` (text).

    Args:
        formula: what `TaskWrapper` takes, or a `Generated`. It pays, and ends the episode when it is finished or has
            failed. Without one, nothing is paid.
        rewards, finish: as for `Monitor`.
    """

    metadata = {"render_modes": list(rendering.MODES)}  # noqa: RUF012

    def __init__(
        self,
        world: str,
        *,
        formula: Any = None,
        rewards: Rewards | None = None,
        finish: Finish = "auto",
        render_mode: str | None = None,
    ) -> None:
        self._game = Game(world, 1, formula, rewards, finish)
        arena = self._game.arena
        self.observation_space, self.action_space = arena.observation_space(), arena.action_space()
        self.atoms, self.render_mode = arena.alphabet.atoms, rendering.checked_mode(render_mode)
        self.metadata = self.metadata | {"render_fps": arena.fps}
        self._history: list[Moment] = []

    @property
    def formula(self) -> Any:
        """This episode's, if there is one."""
        self._game.simulator.require_started()
        return self._game.referee and self._game.referee.guides[0].machine.source

    @property
    def level(self) -> Level:
        """Where this episode began. `reset(options={"level": ...})` begins there again."""
        game = self._game
        game.simulator.require_started()
        return replace(game.arena.level_of(self._start), formula=game.referee.formula(0) if game.referee else None)

    def plan(self) -> Plan:
        """In LetterWorld: the fewest steps that finish this episode's formula. It has no actions if none do."""
        if self._game.referee is None:
            raise SattlError("there is nothing to plan for. Make the environment with formula=...")
        self._game.simulator.require_started()
        return plan_in_arena(self._game.simulator, self._game.referee, 0)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        level = checked_options(options, "level").get("level")
        super().reset(seed=None if seed is None else require_whole("seed", seed, 0))
        self._game.reset([seed], _ONE, level)
        self._start, self._history = self._game.simulator.states[0].copy(), []
        return self._report()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self._game.ended[0]:
            raise SattlError("the episode has ended. Call reset() first.")
        rewards, terminated, truncated = self._game.step([action] if self._game.arena.continuous else np.ravel(action))
        observation, info = self._report()
        return observation, float(rewards[0]), bool(terminated[0]), bool(truncated[0]), info

    def render(self) -> Any:
        return self.render_mode and rendering.render(self._history or [self._game.moment(0)], self.render_mode)

    def draw(self, path: Path | str) -> None:
        """Write the episode so far, beside its automaton. The environment needs a `render_mode`.

        Args:
            path: ends in .png, .svg or .pdf for a still, or in .gif.
        """
        rendering.draw(self._history, path, self.metadata["render_fps"])

    def _report(self) -> tuple[Any, dict[str, Any]]:
        game = self._game
        if self.render_mode:
            self._history.append(game.moment(0))
        info = {key: values.item() for key, values in game.infos().items()}
        if game.referee:
            info["task"] = str(game.referee.task(0) or "")
        return game.observation(0), info
