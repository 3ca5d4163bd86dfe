"""Many copies of a world as one native Gymnasium vector environment."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from sattl.errors import SattlError
from sattl_envs import rendering
from sattl_envs.arguments import Seed, checked_autoreset, checked_cut, checked_mask, checked_options
from sattl_envs.engine.simulator import Stepped
from sattl_envs.levels.grids import load_levels
from sattl_envs.levels.options import given_levels
from sattl_envs.observations import Observations
from sattl_envs.rendering.grids import moment_of
from sattl_envs.scenario import build_simulator, size_weights
from sattl_envs.worlds.world import Bytes, World

_AT_RESET = {"finished": False, "violations": 0, "completed": 0, "object": -1}


class WorldVectorEnv(VectorEnv):
    """`WorldEnv` in a batch.

    Args:
        num_envs: how many.
        autoreset_mode: any of Gymnasium's.
        max_episode_steps: truncate episodes here, if that is before the world's horizon.
        world, observation, render_mode: as for `WorldEnv`.
        scenario: its other arguments, and `threads`, which changes no result and pays from about 4,000 environments.
    """

    def __init__(
        self,
        world: str,
        num_envs: int = 1,
        *,
        observation: str = "tiles",
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        render_mode: str | None = None,
        **scenario: Any,
    ) -> None:
        self._mode, self._cut = checked_autoreset(autoreset_mode), checked_cut(max_episode_steps)
        self._simulator = build_simulator(world, num_envs, misfits="warn", **scenario)
        self._tasks = scenario.get("formula")
        self._observations = Observations(self._simulator.world, observation)
        self.metadata = {"autoreset_mode": self._mode, "render_modes": list(rendering.MODES), "render_fps": World.fps}
        self.num_envs, self.objects = num_envs, self._simulator.world.objects
        self.single_observation_space = self._observations.space()
        self.single_action_space = spaces.Discrete(len(self._simulator.world.actions))
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.render_mode = rendering.checked_mode(render_mode)

    @property
    def atlas(self) -> Bytes:
        """The image of each tile index."""
        return self._simulator.world.atlas

    def instructions(self) -> list[str]:
        """The task that each environment shows, as text."""
        return [self._simulator.snapshot(env).instruction for env in range(self.num_envs)]

    def weigh_sizes(self, weights: Mapping[int, float]) -> None:
        """Change how often later resets draw each of the sizes given at construction: `weights` has them."""
        self._simulator.weigh_sizes(size_weights(weights))

    def reset(self, *, seed: Seed = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """Begin episodes.

        Args:
            seed: an integer gives every environment an unrelated stream; a list gives each its own seed.
            options: a `reset_mask`, and a `level` for all or for each.
        """
        chosen = checked_options(options, "reset_mask", "level")
        envs = np.flatnonzero(checked_mask(which := chosen.get("reset_mask"), self.num_envs))
        levels = given_levels(chosen.get("level"), self._simulator.world.name, self._tasks, len(envs))
        self._simulator.reset(seed, which)
        load_levels(self._simulator, envs, levels)
        rows = self._simulator.observe()
        values = {key: np.full(self.num_envs, value) for key, value in _AT_RESET.items()}
        return self._observations.from_rows(rows), self._info(values, which)

    def step(self, actions: Any) -> tuple[Any, NDArray, NDArray, NDArray, dict[str, Any]]:
        if self._mode is AutoresetMode.DISABLED and self._simulator.episodes["ended"].any():
            raise SattlError("an episode has ended. Call reset(options={'reset_mask': ...}) first.")
        step = self._simulator.step(actions, self._mode, self._cut)
        values = dict(zip(_AT_RESET, (step.finished, step.violations, step.completed, step.objects), strict=True))
        if self._mode is AutoresetMode.SAME_STEP and (ended := step.terminated | step.truncated).any():
            info = self._info({key: np.where(ended, value, values[key]) for key, value in _AT_RESET.items()})
            info |= {"final_obs": self._final(step, ended), "_final_obs": ended}
            info |= {"final_info": self._info(values, ended), "_final_info": ended.copy()}
        else:
            info = self._info(values)
        return (self._observations.from_rows(step.observations), step.rewards, step.terminated, step.truncated, info)

    def render(self) -> tuple[Any, ...]:
        mode, envs = self.render_mode, range(self.num_envs)
        return tuple(mode and rendering.render([moment_of(self._simulator, env)], mode) for env in envs)

    def _info(self, values: dict[str, NDArray], which: NDArray[np.bool_] | None = None) -> dict[str, Any]:
        if which is None:
            which = np.ones(self.num_envs, bool)
        else:
            values = {key: column * which for key, column in values.items()}
        return values | {f"_{key}": which.copy() for key in values}

    def _final(self, step: Stepped, ended: NDArray[np.bool_]) -> NDArray[np.object_]:
        final = np.full(self.num_envs, None)
        for env in np.flatnonzero(ended):
            final[env] = self._observations.from_rows(step.final_observations[env])
        return final
