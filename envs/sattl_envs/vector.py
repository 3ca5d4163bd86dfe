"""Any world as a native Gymnasium vector environment."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from sattl.episodes.scores import Scores, standard_info
from sattl.episodes.seeds import Mask, Seed
from sattl.errors import SattlError, require_whole
from sattl.machines.rewards import Rewards
from sattl.machines.rules import Finish, Rules
from sattl.wrappers.infos import with_masks
from sattl_envs import rendering
from sattl_envs.arguments import batch_of_many, checked_autoreset, checked_mask, checked_options
from sattl_envs.batch import NO_CUT, Transition, rows_of
from sattl_envs.worlds import find_world
from sattl_envs.worlds.lookup import given_levels
from sattl_envs.worlds.world import World, WorldTasks


class WorldVectorEnv(VectorEnv):
    """`WorldEnv` in a batch.

    Args:
        num_envs: how many.
        autoreset_mode: any of Gymnasium's.
        max_episode_steps: truncate episodes here, if that is before the world's horizon.
        world, formula, rewards, finish, stop_chance, render_mode: as for `WorldEnv`.
        options: likewise. The grid worlds also take `threads`, which changes no result and pays from about 4,000
            environments.
    """

    def __init__(
        self,
        world: str | World,
        num_envs: int = 1,
        *,
        formula: WorldTasks = None,
        rewards: Rewards | None = None,
        finish: Finish = "auto",
        stop_chance: float = Rules.stop_chance,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        self._mode = checked_autoreset(autoreset_mode)
        self._world = find_world(world)
        rules = Rules(rewards=rewards, finish=finish, stop_chance=stop_chance)
        self._batch = batch = self._world.open(num_envs, formula, rules, **options)
        batch.check_instructions(refuse=False)
        if max_episode_steps is not None:
            batch.cut = require_whole("max_episode_steps", max_episode_steps, 1, NO_CUT)
        self._labels = np.fromiter(batch.labels, object)
        _keep_memory_between_steps(batch.count)
        self._everyone = np.ones(batch.count, bool)
        self.num_envs = batch.count
        self.atoms = self.objects = self._world.atoms
        self.single_observation_space = batch.observation_space
        self.single_action_space = batch.action_space
        self.observation_space = batch_space(batch.observation_space, batch.count)
        self.action_space = batch_space(batch.action_space, batch.count)
        self.render_mode = rendering.checked_mode(render_mode)
        modes = list(rendering.MODES)
        self.metadata = {"autoreset_mode": self._mode, "render_modes": modes, "render_fps": self._world.fps}

    @property
    def atlas(self) -> NDArray[np.uint8] | None:
        """In a grid world, the image of each tile index."""
        return self._world.atlas

    def instructions(self) -> list[str]:
        """The task of each environment, as text."""
        return self._batch.texts().tolist()

    def weigh_sizes(self, weights: Mapping[int, float]) -> None:
        """In a grid world, change the `weights` with which later resets draw the sizes given at construction."""
        self._batch.weigh_sizes(weights)

    def reset(self, *, seed: Seed = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """Begin episodes.

        Args:
            seed: an integer gives every environment an unrelated stream; a list gives each its own seed.
            options: a `reset_mask`, and a `level` for all or for each.
        """
        chosen = checked_options(options, "reset_mask", "level")
        which = checked_mask(chosen.get("reset_mask"), self.num_envs)
        envs = np.flatnonzero(which)
        levels = given_levels(chosen.get("level"), self._world.name, len(envs))
        self._batch.reset(seed, chosen.get("reset_mask"))
        if levels:
            self._batch.load(envs, levels)
        info = self._first_info(np.arange(self.num_envs))
        return self._batch.for_gymnasium(self._batch.observe()), _only(info, which)

    def step(self, actions: Any) -> tuple[Any, NDArray, NDArray, NDArray, dict[str, Any]]:
        batch = self._batch
        if self._mode is AutoresetMode.DISABLED and batch.ended.any():
            raise SattlError("an episode has ended. Call reset(options={'reset_mask': ...}) first.")
        step = batch.step(batch_of_many(actions, self.action_space), self._mode is AutoresetMode.NEXT_STEP)
        observations = step.observations
        info = self._info(step, step.labels, batch.texts(), step.action_mask)
        final = {}
        if self._mode is AutoresetMode.SAME_STEP and (ended := step.ended).any():
            final = with_masks({"final_obs": self._final(step, ended), "final_info": _only(info, ended)}, ended)
            batch.reset(None, ended)
            observations = batch.observe()
            envs = ended.nonzero()[0]
            for key, fresh in self._first_info(envs).items():
                info[key][envs] = fresh
        info = with_masks(info, self._everyone) | final
        return batch.for_gymnasium(observations), step.rewards, step.terminated, step.truncated, info

    def render(self) -> tuple[Any, ...]:
        if not self.render_mode:
            return (None,) * self.num_envs
        moments = (self._batch.snapshot(env).moment() for env in range(self.num_envs))
        return tuple(rendering.render([moment], self.render_mode) for moment in moments)

    def close_extras(self, **kwargs: Any) -> None:
        self._batch.close()

    def _info(self, scores: Scores, labels: NDArray, texts: NDArray, mask: NDArray | None) -> dict[str, NDArray]:
        if len(self._labels) < len(self._batch.labels):  # a world with no alphabet numbers labels as they occur
            self._labels = np.fromiter(self._batch.labels, object)
        held = self._labels.take(labels)
        info = standard_info(
            held, scores.finished, scores.failed, scores.violations, scores.violation, scores.accepting, texts
        )
        info["completed"] = scores.completed
        if mask is not None:
            info["action_mask"] = mask.astype(np.int8)
        return info | self._batch.own_info(labels, texts)

    def _first_info(self, envs: NDArray[np.intp]) -> dict[str, NDArray]:
        """The `info` of some environments in which an episode has just begun."""
        mask = self._batch.action_mask()
        empty_labels = np.zeros(len(envs), np.int64)
        texts = self._batch.texts(envs)
        return self._info(Scores.blank(len(envs)), empty_labels, texts, None if mask is None else mask[envs])

    def _final(self, step: Transition, ended: Mask) -> NDArray[np.object_]:
        """The last observation of each episode that has ended, and None for the others."""
        final = np.empty(self.num_envs, object)
        for env in ended.nonzero()[0].tolist():
            final[env] = self._batch.for_gymnasium(rows_of(step.final_observations, env))
        return final


def _keep_memory_between_steps(count: int) -> None:
    """Make and drop an array as large as all that a step of `count` environments returns.

    glibc keeps free memory up to twice the largest block that it has seen freed. Without this, it would hand a large
    batch's arrays back to the system after each step, and fault them in again at the next.
    """
    np.empty(min(128 * count, 1 << 24), np.uint8)


def _only(info: dict[str, NDArray], which: Mask) -> dict[str, NDArray]:
    """An `info` in which only the marked environments have entries. The others are blank, as Gymnasium has them."""
    envs = which.nonzero()[0]
    kept = {}
    for key, values in info.items():
        kept[key] = np.empty_like(values) if values.dtype == object else np.zeros(values.shape, values.dtype)
        kept[key][envs] = values[envs]
    return with_masks(kept, which)
