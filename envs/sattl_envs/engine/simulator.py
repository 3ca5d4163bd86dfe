"""A batch of episodes on the engine. The Gymnasium environments and the trainer are built on it."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import ArrayLike, NDArray

from sattl.errors import SattlError, require_whole
from sattl.machines.rewards import PAPER_REWARDS, Rewards
from sattl_envs.engine.core import Engine
from sattl_envs.engine.records import EPISODE, PADDING, pack, thresholds
from sattl_envs.engine.snapshot import Snapshot
from sattl_envs.tasks.shape import Shape, payments
from sattl_envs.worlds.world import INSTRUCTION_LENGTH, VIEW, Bytes, Family, World

OBSERVATION_LENGTH = INSTRUCTION_LENGTH + VIEW * VIEW
NO_CUT = 2**31 - 1
_MODES = {AutoresetMode.NEXT_STEP: 0, AutoresetMode.SAME_STEP: 1, AutoresetMode.DISABLED: 2}
_LEAST_PER_THREAD = 2048  # below this, waking a thread costs more than it saves

Seed = int | np.random.SeedSequence | Sequence[int | None] | NDArray[np.uint64] | None


class Transition(NamedTuple):
    """One step of every environment. An observation is its instruction's entries, then its view's tiles."""

    observations: Bytes
    final_observations: Bytes  # only in the rows that ended, and only in same-step mode
    rewards: NDArray[np.float64]
    finished: NDArray[np.bool_]
    truncated: NDArray[np.bool_]
    progressed: NDArray[np.bool_]  # a task was completed, and another follows
    violations: NDArray[np.int64]  # so far in the episode that took the step
    completed: NDArray[np.int64]
    objects: NDArray[np.int64]  # the label: the index of the object under the agent, or -1


class Unplaceable(SattlError):
    """No fair map was found for a formula."""


class Simulator:
    """Draws each episode from some shapes and sizes.

    Attributes:
        is_all_in_arrays: whether `episodes` and `grids` are its whole state.
    """

    is_all_in_arrays = True
    orders: NDArray[np.int32] | None = None  # see `SamplingSimulator`

    def __init__(
        self,
        world: World,
        shapes: Sequence[Shape],
        sizes: Mapping[int, float],
        count: int,
        *,
        rewards: Rewards = PAPER_REWARDS,
        threads: int = 1,
        attempts: int = 5000,
    ) -> None:
        self.world, self.shapes, self.rewards, self.attempts = world, shapes, rewards, attempts
        self.count = require_whole("the number of environments", count, 1)
        self.threads = min(require_whole("threads", threads, 1), max(1, count // _LEAST_PER_THREAD))
        self.tables = pack(world, shapes, sizes)
        self.episodes = np.zeros(count, EPISODE)
        self.grids = np.zeros((count, (max(sizes) + 2 * PADDING) ** 2), np.uint8)
        self._seed(np.random.SeedSequence(), np.ones(count, bool))
        self.started = False
        self._attach()

    def reset(self, seed: Seed = None, which: NDArray[np.bool_] | None = None) -> Bytes:
        """Begin new episodes, everywhere or where `which` says, and return every observation."""
        if which is None:
            which = np.ones(self.count, bool)
        elif not isinstance(which, np.ndarray) or which.dtype != bool or which.shape != (self.count,):
            raise SattlError(f"reset_mask must be a Boolean array of shape ({self.count},), not {which!r}")
        else:
            self._require_started()
        self._seed(seed, which)
        self._prepare(which)
        self._require_built(self._engine.reset(np.ascontiguousarray(which).view(np.uint8), self._scratch[0]))
        self.started = True
        return self.observe()

    def observe(self) -> Bytes:
        self._require_started()
        observations = np.empty((self.count, OBSERVATION_LENGTH), np.uint8)
        self._engine.observe(observations)
        return observations

    def step(self, actions: ArrayLike, autoreset: AutoresetMode, cut: int = NO_CUT) -> Transition:
        """Step every environment. With autoreset disabled, those that have ended stand still.

        An episode is truncated after `cut` steps, as by Gymnasium's `TimeLimit`.
        """
        self._require_started()
        observations = np.empty((2, self.count, OBSERVATION_LENGTH), np.uint8)
        rewards = np.empty(self.count)
        flags = np.empty((3, self.count), np.uint8)
        counts = np.empty((3, self.count), np.int64)
        arguments: tuple = (self._checked(actions), _MODES[autoreset], cut, observations, rewards, flags, counts)
        first, *others = self._shares
        jobs = [self._pool.submit(self._engine.step, *share, *arguments) for share in others]
        self._require_built(all([self._engine.step(*first, *arguments), *(job.result() for job in jobs)]))
        marks = flags.view(bool)
        return Transition(observations[0], observations[1], rewards, marks[0], marks[1], marks[2], *counts)

    def weigh_sizes(self, weights: Mapping[int, float]) -> None:
        """Change how often each of the sizes given at construction is drawn."""
        sides = self.tables.sizes["side"].tolist()
        if not set(weights) <= set(sides):
            raise SattlError(f"only the sizes given at construction, {sides}, can be weighted")
        self.tables.sizes["threshold"] = thresholds(weights.get(side, 0) for side in sides)

    def families(self) -> NDArray[np.int32]:
        return self.tables.shapes["family"][self.episodes["shape"]]

    def cells_in_view(self) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
        """Where each view's cells [count, 25] are in `grids`, and which of them lie within the wall."""
        side = self.episodes["side"][:, None]
        row, column = np.divmod(self.episodes["cell"][:, None], side + 2 * PADDING)
        down, right = _view_offsets(self.world.turns)[:, self.episodes["heading"]]
        rows, columns = row + down, column + right
        inside = (np.minimum(rows, columns) > PADDING) & (np.maximum(rows, columns) < PADDING + side - 1)
        return rows * (side + 2 * PADDING) + columns, inside

    def snapshot(self, env: int) -> Snapshot:
        self._require_started()
        episode = self.episodes[env].copy()
        return Snapshot(self.world, self.shapes[episode["shape"]], self.rewards, episode, self.grids[env].copy())

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.episodes, self.grids = self.episodes.copy(), self.grids.copy()
        self._attach()

    def _prepare(self, which: NDArray[np.bool_]) -> None:
        """New episodes are about to begin in these environments."""

    def _attach(self) -> None:
        paid = payments(self.rewards)
        self._engine = Engine(self.tables, self.episodes, self.grids, self.orders, self.world, paid, self.attempts)
        shapes = self.tables.shapes
        states = int(shapes["states"][shapes["family"] == Family.COMPOSITE].max(initial=0))
        self._scratch = np.empty((self.threads, 1 + 3 * 4 * self.grids.shape[1] * states), np.int32)
        bounds = pairwise(self.count * thread // self.threads for thread in range(self.threads + 1))
        self._shares = [(*bound, scratch) for bound, scratch in zip(bounds, self._scratch, strict=True)]
        self._pool = ThreadPoolExecutor(self.threads)

    def _seed(self, seed: Seed, which: NDArray[np.bool_]) -> None:
        """A list gives each environment the stream that a lone one gets from that seed. An array is the streams."""
        if isinstance(seed, np.ndarray) and seed.dtype == np.uint64 and seed.shape == (self.count,):
            self.episodes["random"][which] = seed[which]
        elif isinstance(seed, Sequence):
            if len(seed) != self.count:
                raise SattlError(f"there are {self.count} environments, but {len(seed)} seeds")
            for env in np.flatnonzero(which).tolist():
                if seed[env] is not None:
                    self.episodes["random"][env] = _sequence(seed[env]).generate_state(1, np.uint64)[0]
        elif seed is not None:
            self.episodes["random"][which] = _sequence(seed).generate_state(self.count, np.uint64)[which]

    def _checked(self, actions: ArrayLike) -> NDArray[np.int64]:
        given, names = np.asarray(actions), self.world.actions
        if given.shape != (self.count,):
            raise SattlError(f"expected one action per environment, {self.count} in all, not shape {given.shape}")
        whole = np.ascontiguousarray(given, np.int64) if given.dtype.kind in "iu" else None
        if whole is None or whole.view(np.uint64).max() >= len(names):
            wrong = given[0] if whole is None else given[whole.view(np.uint64).argmax()]
            legend = ", ".join(f"{number} ({name})" for number, name in enumerate(names))
            raise SattlError(f"an action is one of the integers {legend}, not {wrong}")
        return whole

    def _require_started(self) -> None:
        if not self.started:
            raise SattlError("there is no episode yet. Call reset() first.")

    def _require_built(self, built: bool) -> None:
        if not built:
            self.started = False
            raise Unplaceable("the formula cannot be placed on a fair map. Use a larger size, or fewer tasks.")


@cache
def _view_offsets(turns: bool) -> NDArray[np.intp]:
    """Rows down and columns right of the agent, [2, heading, 25], in the order of `Engine.look`."""
    down, right = np.indices((VIEW, VIEW)).reshape(2, -1) - [[VIEW - 1 if turns else VIEW // 2], [VIEW // 2]]
    return np.array([(down, right, -down, -right), (right, -down, -right, down)])


def _sequence(seed: Any) -> np.random.SeedSequence:
    return seed if isinstance(seed, np.random.SeedSequence) else np.random.SeedSequence(require_whole("seed", seed, 0))
