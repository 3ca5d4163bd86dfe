"""Many copies of an arena as one native Gymnasium vector environment."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space, iterate
from numpy.typing import NDArray

from sattl.errors import SattlError
from sattl.machines.rewards import Rewards
from sattl.machines.rules import Finish
from sattl_envs import rendering
from sattl_envs.arenas.game import Game
from sattl_envs.arenas.simulator import Mask
from sattl_envs.arguments import Seed, checked_autoreset, checked_cut, checked_mask, checked_options


class ArenaVectorEnv(VectorEnv):
    """`ArenaEnv` in a batch, with the same arguments, in any of Gymnasium's autoreset modes. Its info has no `task`."""

    def __init__(
        self,
        world: str,
        num_envs: int = 1,
        *,
        formula: Any = None,
        rewards: Rewards | None = None,
        finish: Finish = "auto",
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        render_mode: str | None = None,
    ) -> None:
        self._mode, self._cut = checked_autoreset(autoreset_mode), checked_cut(max_episode_steps)
        self._game, self.num_envs = Game(world, num_envs, formula, rewards, finish), num_envs
        arena = self._game.arena
        self.metadata = {"autoreset_mode": self._mode, "render_modes": list(rendering.MODES), "render_fps": arena.fps}
        self.single_observation_space, self.single_action_space = arena.observation_space(), arena.action_space()
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.atoms, self.render_mode = arena.alphabet.atoms, rendering.checked_mode(render_mode)

    def reset(self, *, seed: Seed = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """An integer seed gives every environment an unrelated stream; a list gives each its own seed."""
        chosen = checked_options(options, "reset_mask", "level")
        which = checked_mask(chosen.get("reset_mask"), self.num_envs)
        self._game.reset(seed, which, chosen.get("level"))
        return self._game.simulator.observe(), self._infos(which)

    def step(self, actions: Any) -> tuple[Any, NDArray, NDArray, NDArray, dict[str, Any]]:
        game, waiting, final = self._game, self._game.ended.copy(), {}
        if self._mode is AutoresetMode.DISABLED and waiting.any():
            raise SattlError("an episode has ended. Call reset(options={'reset_mask': ...}) first.")
        rewards, terminated, truncated = game.step(actions)
        truncated = truncated | (~waiting & (game.simulator.steps >= self._cut))
        game.ended |= truncated
        if self._mode is AutoresetMode.SAME_STEP and (waiting := game.ended.copy()).any():
            final = self._final(waiting)
        if waiting.any():
            game.reset(None, waiting)
        return game.simulator.observe(), rewards, terminated, truncated, self._infos(np.ones_like(waiting)) | final

    def render(self) -> tuple[Any, ...]:
        mode = self.render_mode
        return tuple(mode and rendering.render([self._game.moment(env)], mode) for env in range(self.num_envs))

    def _infos(self, which: Mask) -> dict[str, Any]:
        infos = self._game.infos()
        if not which.all():
            for values in infos.values():
                values[~which] = None if values.dtype == object else 0
        return infos | {f"_{key}": which.copy() for key in infos}

    def _final(self, ended: Mask) -> dict[str, Any]:
        observations = np.full(self.num_envs, None)
        last = iterate(self.observation_space, self._game.simulator.observe(ended))
        for env, observation in zip(np.flatnonzero(ended), last, strict=True):
            observations[env] = observation
        infos = {"final_obs": observations, "final_info": self._infos(ended)}
        return infos | {f"_{key}": ended.copy() for key in infos}
