"""A batch of episodes on the engine. The Gymnasium environments and the trainer are built on it."""

import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import ArrayLike, NDArray

from sattl.concurrency import Turns, in_turn
from sattl.errors import SattlError, require_whole
from sattl.following.routes import Routes
from sattl.limits import MAX_BATCH, MAX_THREADS
from sattl.machines.rewards import PAPER_REWARDS, Rewards
from sattl_envs.arguments import NO_CUT, Seed, checked_choices, checked_mask, seed_streams
from sattl_envs.engine.board import EPISODE, FIRST_OBJECT, INSTRUCTION_LENGTH, PADDING, VIEW, Autoreset, Family
from sattl_envs.engine.core import Engine
from sattl_envs.engine.geometry import view_offsets
from sattl_envs.engine.records import pack, thresholds
from sattl_envs.engine.snapshot import Snapshot
from sattl_envs.tasks.shape import Shape, in_slots, payments
from sattl_envs.worlds.world import Bytes, World

OBSERVATION_LENGTH = INSTRUCTION_LENGTH + VIEW * VIEW
_MODES = {mode: int(Autoreset[mode.name]) for mode in AutoresetMode}
_LEAST_PER_THREAD = 2048  # below this, waking a thread costs more than it saves


class Stepped(NamedTuple):
    """One step of every environment. An observation is its instruction's entries, then its view's tiles."""

    observations: Bytes
    final_observations: Bytes  # only in the rows that ended, and only in same-step mode
    rewards: NDArray[np.float64]
    terminated: NDArray[np.bool_]  # the formula is finished, or is LTLf and can no longer be
    truncated: NDArray[np.bool_]
    finished: NDArray[np.bool_]
    progressed: NDArray[np.bool_]  # a new task begins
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
        self.world, self.shapes, self.sizes, self.rewards, self.attempts = world, shapes, sizes, rewards, attempts
        self.numbers: dict[Any, int] = {}  # of the shapes, by their formulas; filled on demand
        self.count = require_whole("the number of environments", count, 1, MAX_BATCH)
        self.threads = min(require_whole("threads", threads, 1, MAX_THREADS), max(1, count // _LEAST_PER_THREAD))
        self.tables = pack(world, shapes, sizes)
        self.episodes = np.zeros(count, EPISODE)
        self.grids = np.zeros((count, (max(sizes) + 2 * PADDING) ** 2), np.uint8)
        seed_streams(self.episodes["random"], np.random.SeedSequence(), np.ones(count, bool))
        self.started, self._turns = False, Turns()
        self._attach()

    @in_turn
    def reset(self, seed: Seed = None, which: NDArray[np.bool_] | None = None) -> Bytes:
        """Begin new episodes, everywhere or where `which` says, and return every observation."""
        if which is not None:
            self._require_started()
        which = checked_mask(which, self.count)
        seed_streams(self.episodes["random"], seed, which)
        self._prepare(which)
        self._require_built(self._engine.reset(which.view(np.uint8), self._scratch[0]))
        self.started = True
        return self.observe()

    @in_turn
    def observe(self) -> Bytes:
        self._require_started()
        observations = np.empty((self.count, OBSERVATION_LENGTH), np.uint8)
        self._engine.observe(observations)
        return observations

    @in_turn
    def step(self, actions: ArrayLike, autoreset: AutoresetMode, cut: int = NO_CUT) -> Stepped:
        """Step every environment. With autoreset disabled, those that have ended stand still.

        An episode is truncated after `cut` steps, as by Gymnasium's `TimeLimit`.
        """
        self._require_started()
        observations = np.empty((2, self.count, OBSERVATION_LENGTH), np.uint8)
        rewards = np.empty(self.count)
        flags = np.empty((4, self.count), np.uint8)
        counts = np.empty((3, self.count), np.int64)
        chosen = checked_choices(actions, self.world.actions, self.count)
        arguments: tuple = (chosen, _MODES[autoreset], cut, observations, rewards, flags, counts)
        first, *others = self._shares
        jobs = [_pool(os.getpid(), self.threads).submit(self._engine.step, *share, *arguments) for share in others]
        self._require_built(all([self._engine.step(*first, *arguments), *(job.result() for job in jobs)]))
        return Stepped._make((observations[0], observations[1], rewards, *flags.view(bool), *counts))

    @in_turn
    def load(self, envs: NDArray[np.intp], shape: int, tiles: Sequence[int], grids: Bytes, poses: NDArray) -> None:
        """Begin episodes on given maps [envs, size, size], each closed by a wall.

        `tiles` has the object in each of the shape's slots, and `poses` each agent's row, column and heading.
        """
        size, stride = grids.shape[1], grids.shape[1] + 2 * PADDING
        if stride**2 > self.grids.shape[1]:
            self.grids = np.pad(self.grids, [(0, 0), (0, stride**2 - self.grids.shape[1])])
            self._attach()
        padded = np.pad(grids, [(0, 0), (PADDING, PADDING), (PADDING, PADDING)], constant_values=self.world.beyond)
        self.grids[envs, : stride**2] = padded.reshape(len(envs), -1)
        fresh = np.zeros(len(envs), EPISODE)
        fresh["random"], fresh["shape"] = self.episodes["random"][envs], shape
        fresh["size"], fresh["horizon"] = size, self.world.horizon(size)
        fresh["cell"], fresh["heading"] = (poses[:, 0] + PADDING) * stride + poses[:, 1] + PADDING, poses[:, 2]
        fresh["tile_of"][:, 1 : 1 + len(tiles)], fresh["letter_of"][:, tiles] = tiles, np.arange(1, 1 + len(tiles))
        self.episodes[envs] = fresh
        self._engine.instruct_afresh(np.ascontiguousarray(envs, np.intp))
        self.started = self.started or bool(self.episodes["size"].all())

    @in_turn
    def number_of(self, formula: Any, make: Callable[[], Shape]) -> int:
        """The number of the shape whose formula is this one over the slots s0, s1 and so on. `make` gives a new one."""
        if not self.numbers:
            self.numbers = {in_slots(shape.formula): number for number, shape in enumerate(self.shapes)}
        if formula not in self.numbers:
            shapes = [*self.shapes, make()]
            self.tables = pack(self.world, shapes, self.sizes)._replace(layouts=self.tables.layouts)
            self.numbers[formula], self.shapes = len(self.shapes), shapes
            self._attach()
        return self.numbers[formula]

    @in_turn
    def solvable(self) -> NDArray[np.bool_]:
        """Whether each episode can still be finished without a violation."""
        self._require_started()
        answers, nodes = np.zeros(self.count, bool), 4 * self.grids.shape[1] * int(self.tables.shapes["states"].max())
        self._engine.solve(answers.view(np.uint8), np.empty(3 * nodes, np.int32))
        return answers

    def weigh_sizes(self, weights: Mapping[int, float]) -> None:
        """Change how often each of the sizes given at construction is drawn."""
        sizes = self.tables.layouts["size"].tolist()
        if not set(weights) <= set(sizes):
            raise SattlError(f"only the sizes given at construction, {sizes}, can be weighted")
        self.tables.layouts["threshold"] = thresholds(weights.get(size, 0) for size in sizes)

    def families(self) -> NDArray[np.int32]:
        return self.tables.shapes["family"][self.episodes["shape"]]

    def state_rows(self) -> NDArray[np.int32]:
        """Each episode's state, counted through the states of all the shapes."""
        return self.tables.shapes["first_state"][self.episodes["shape"]] + self.episodes["state"]

    def poses(self) -> NDArray[np.int32]:
        return 4 * self.episodes["cell"] + self.episodes["heading"]

    def letters(self) -> Bytes:
        """In each episode, the letter of the floor and of each of the world's objects."""
        return self.episodes["letter_of"][:, FIRST_OBJECT - 1 : FIRST_OBJECT + len(self.world.objects)]

    def last_labels(self) -> NDArray[np.int64]:
        """0 on the floor, and otherwise 1 + the index of the object under the agent."""
        tiles = self.grids[np.arange(self.count), self.episodes["cell"]].astype(np.int64)
        return (tiles - FIRST_OBJECT + 1).clip(0)

    def routes(self, envs: NDArray[np.intp], window: int) -> list[Routes]:
        """The ways on in some environments, with a role for the floor and for each of the world's objects."""
        episodes = self.episodes[envs]
        found = (self.shapes[shape].routes(state, window) for shape, state in episodes[["shape", "state"]].tolist())
        return [
            Routes(tasks[..., letters], rest)
            for (tasks, rest), letters in zip(found, self.letters()[envs], strict=True)
        ]

    def cells_in_view(self) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
        """Where each view's cells [count, 25] are in `grids`, and which of them lie within the wall."""
        size = self.episodes["size"][:, None]
        row, column = np.divmod(self.episodes["cell"][:, None], size + 2 * PADDING)
        down, right = self._view_offsets[:, self.episodes["heading"]]
        rows, columns = row + down, column + right
        inside = (np.minimum(rows, columns) > PADDING) & (np.maximum(rows, columns) < PADDING + size - 1)
        return rows * (size + 2 * PADDING) + columns, inside

    @in_turn
    def snapshot(self, env: int) -> Snapshot:
        self._require_started()
        episode = self.episodes[env].copy()
        return Snapshot(self.world, self.shapes[episode["shape"]], self.rewards, episode, self.grids[env].copy())

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _turns=Turns())
        self.episodes, self.grids = self.episodes.copy(), self.grids.copy()
        self._attach()

    def _prepare(self, which: NDArray[np.bool_]) -> None:
        """New episodes are about to begin in these environments."""

    def _attach(self) -> None:
        paid = payments(self.rewards)
        self._engine = Engine(self.tables, self.episodes, self.grids, self.orders, self.world, paid, self.attempts)
        shapes, self._view_offsets = self.tables.shapes, view_offsets(self.world.turns)
        states = int(shapes["states"][shapes["family"] == Family.COMPOSITE].max(initial=0))
        self._scratch = np.empty((self.threads, 1 + 3 * 4 * self.grids.shape[1] * states), np.int32)
        bounds = pairwise(self.count * thread // self.threads for thread in range(self.threads + 1))
        self._shares = [(*bound, scratch) for bound, scratch in zip(bounds, self._scratch, strict=True)]

    def _require_started(self) -> None:
        if not self.started:
            raise SattlError("there is no episode yet. Call reset() first.")

    def _require_built(self, built: bool) -> None:
        if not built:
            self.started = False
            raise Unplaceable("the formula cannot be placed on a map of this size. Use a larger size, or fewer tasks.")


@cache
def _pool(process: int, threads: int) -> ThreadPoolExecutor:
    """By process, since a fork leaves a pool's threads behind."""
    return ThreadPoolExecutor(threads)
