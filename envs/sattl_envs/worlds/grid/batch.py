"""A batch of a grid world's episodes, on the engine that fuses its moves with the runner's scoring."""

import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, NDArray

from sattl.concurrency import Turns, in_turn
from sattl.episodes.actions import GuessingActions
from sattl.episodes.seeds import Mask, Seed, next_words, seed_streams, unseeded_streams
from sattl.episodes.tasks import CompiledTask
from sattl.errors import SattlError, SattlWarning, require_known, require_whole
from sattl.limits import MAX_BATCH, MAX_THREADS
from sattl.logic.languages import AnyFormula
from sattl.machines.rules import Rules
from sattl.routes.roles import Routes, Windows
from sattl_envs.arguments import checked_choices, checked_mask, require_started
from sattl_envs.batch import EVERY, Batch, Selection, Transition
from sattl_envs.levels.level import Level
from sattl_envs.worlds.grid.engine.board import EPISODE, FIRST_OBJECT, INSTRUCTION_LENGTH, PADDING, VIEW, Family, Walls
from sattl_envs.worlds.grid.engine.core import Engine
from sattl_envs.worlds.grid.engine.geometry import view_offsets
from sattl_envs.worlds.grid.grid import Bytes, Grid, size_weights
from sattl_envs.worlds.grid.observations import TileObservations
from sattl_envs.worlds.grid.snapshot import GridSnapshot
from sattl_envs.worlds.grid.tables import pack, thresholds
from sattl_envs.worlds.grid.tasks.families import over_slots, slotted_shape
from sattl_envs.worlds.grid.tasks.instruction import too_wide
from sattl_envs.worlds.grid.tasks.shape import MAX_SLOTS, Shape, in_slots

OBSERVATION_LENGTH = INSTRUCTION_LENGTH + VIEW * VIEW
FAMILY_NAMES = tuple(family.name.lower() for family in Family)
_LEAST_PER_THREAD = 2048  # below this, waking a thread costs more than it saves

Draw = Callable[[int], tuple[Shape, list[int]]]  # from random bits to a shape, and the tile in each of its slots


class Unplaceable(SattlError):
    """No fair map was found for a formula."""


class GridBatch(Batch):
    """A grid world's environments. An observation is a row of bytes: its instruction's entries, then its view's tiles.

    Args:
        shapes: what each episode draws its task from.
        sizes: the weight of each size of map.
        maps: the kind of map for atomic tasks, one of `world.maps`.
        walls: the kinds of walls within a map, of which each episode draws one.
        draw: chooses each episode's task in place of the engine, for a user's sampler.
        only_formula: the batch's one formula, if it has one. It then holds on every level.
        rules: of these, only `rewards` and `stop_chance` count.
        attempts: at a fair map, before a reset fails.
    """

    def __init__(
        self,
        world: Grid,
        shapes: Sequence[Shape],
        sizes: Mapping[int, float],
        count: int,
        *,
        maps: str = "default",
        walls: Sequence[Walls] = (Walls.NONE,),
        draw: Draw | None = None,
        only_formula: AnyFormula | None = None,
        rules: Rules | None = None,
        observation: str = "tiles",
        threads: int = 1,
        attempts: int = 5000,
    ) -> None:
        require_known(f"kind of {world.name} map", maps, world.maps)
        if maps != "default" and any(walls):
            raise SattlError("the authors' maps reserve no route, so walls could shut a goal off. Leave out one.")
        self.world = world
        self.shapes = shapes
        self.sizes = sizes
        self.maps = maps
        self.walls = walls
        self.count = require_whole("the number of environments", count, 1, MAX_BATCH)
        self.draw = draw
        self.only_formula = only_formula
        self.rules = rules or Rules()
        self.stop_chance = self.rules.stop_chance
        self.threads = min(require_whole("threads", threads, 1, MAX_THREADS), max(1, count // _LEAST_PER_THREAD))
        self.attempts = attempts
        self.observations = TileObservations(world, observation)
        self.observation_space = self.observations.space()
        self.labels = [frozenset(), *(frozenset([name]) for name in world.objects)]

        self.tables = pack(world, shapes, sizes, maps, walls)
        self.episodes = np.zeros(count, EPISODE)
        self.episodes["random"] = unseeded_streams(count)
        self.grids = np.zeros((count, (max(sizes) + 2 * PADDING) ** 2), np.uint8)
        self.orders = np.zeros((count, 1 + MAX_SLOTS), np.int32) if draw else None  # what `draw` chose, for the engine
        self.numbers: dict[AnyFormula, int] = {}  # of the shapes, by their formulas; filled on demand
        self.first_windows = np.zeros((0, 0, 1 + MAX_SLOTS), np.uint8)  # per state, by letter; filled on demand
        self.refuses_misfits: bool | None = None
        self.is_started = False
        self._turns = Turns()
        self._attach()

    @in_turn
    def reset(self, seed: Seed = None, which: Mask | None = None) -> None:
        require_started(self.is_started or which is None)
        which = checked_mask(which, self.count)
        seed_streams(self.episodes["random"], seed, which)
        self._order(which)
        self._require_built(self._engine.reset(which, self._scratch[0]))
        self.is_started = True

    @in_turn
    def load(self, envs: NDArray[np.intp], levels: Sequence[Level]) -> None:
        groups: dict[tuple, list[int]] = {}
        for index, level in enumerate(levels):
            groups.setdefault((self.only_formula or level.formula, level.size), []).append(index)
        for (formula, _), members in groups.items():
            if formula is None:
                raise SattlError(
                    "the level has no formula. Add a line 'formula: ...', or make the environment with one."
                )
            grids = np.stack([self.world.tiles_of(levels[index]) for index in members])
            poses = np.array([[number or 0 for number in levels[index].start or ()] for index in members])
            self.load_maps(envs[members], formula, grids, poses)

    @in_turn
    def load_maps(self, envs: NDArray[np.intp], formula: AnyFormula, grids: Bytes, poses: NDArray) -> None:
        """Begin episodes of a formula on maps [env, row, column] of tiles, each closed by a wall.

        `poses` has each agent's row, column and heading.
        """
        slotted, tiles = over_slots(self.world, formula)
        shape = self._number_of(slotted_shape(self.world, self.world.splits[0], slotted))
        size = grids.shape[1]
        stride = size + 2 * PADDING
        if stride**2 > self.grids.shape[1]:
            self.grids = np.pad(self.grids, [(0, 0), (0, stride**2 - self.grids.shape[1])])
            self._attach()
        padded = np.pad(grids, [(0, 0), (PADDING, PADDING), (PADDING, PADDING)], constant_values=self.world.beyond)
        self.grids[envs, : stride**2] = padded.reshape(len(envs), -1)
        fresh = np.zeros(len(envs), EPISODE)
        fresh["random"] = self.episodes["random"][envs]
        fresh["shape"] = shape
        fresh["size"] = size
        fresh["horizon"] = self.world.horizon(size)
        fresh["cell"] = (poses[:, 0] + PADDING) * stride + poses[:, 1] + PADDING
        fresh["heading"] = poses[:, 2]
        fresh["tile_of"][:, 1 : 1 + len(tiles)] = tiles
        fresh["letter_of"][:, tiles] = np.arange(1, 1 + len(tiles))
        self.episodes[envs] = fresh
        self._engine.instruct_afresh(np.ascontiguousarray(envs, np.intp))
        self.is_started = self.is_started or bool(self.episodes["size"].all())

    @in_turn
    def step(self, actions: ArrayLike, restart: bool = False) -> Transition:
        require_started(self.is_started)
        actions, guesses = self.actions.split_rows(actions)
        chosen = checked_choices(actions, self.world.actions, self.count)
        jumped = self._take_guesses(guesses) if guesses else None
        if restart and self.draw:
            self._order(self.ended)
        observations = np.empty((self.count, OBSERVATION_LENGTH), np.uint8)
        rewards = np.empty(self.count)
        flags = np.zeros((7, self.count), bool)
        counts = np.empty((3, self.count), np.int64)
        arguments: tuple = (chosen, restart, self.cut, observations, rewards, flags, counts)
        first, *others = self._shares
        jobs = [_pool(os.getpid(), self.threads).submit(self._engine.step, *share, *arguments) for share in others]
        self._require_built(all([self._engine.step(*first, *arguments), *(job.result() for job in jobs)]))
        fields = (flags[0], flags[1], flags[2], flags[3], flags[4], flags[5], flags[6], counts[0], counts[1])
        step = Transition(rewards, *fields, observations, observations, labels=counts[2])
        if self._has_infinite_task:
            self._stop_by_chance(step)
            step.progressed[jumped or []] = True
            step.progressed &= ~step.ended
        return step

    @property
    def ended(self) -> Mask:
        return self.episodes["ended"] != 0

    def stop(self, which: Mask) -> None:
        self.episodes["ended"] |= which

    def never_stop_by_chance(self) -> None:
        self.stop_chance = 0

    @in_turn
    def observe(self, envs: Selection = EVERY) -> Bytes:
        require_started(self.is_started)
        chosen = np.arange(self.count)[envs]
        observations = np.empty((len(chosen), OBSERVATION_LENGTH), np.uint8)
        self._engine.observe(chosen, observations)
        return observations

    def for_gymnasium(self, observations: Bytes) -> Any:
        return self.observations.from_rows(observations)

    def own_info(self, labels: Any, texts: Any) -> dict[str, Any]:
        return {"object": labels - 1, "instruction": texts}

    def last_labels(self) -> NDArray[np.int64]:
        tiles = self.grids[np.arange(self.count), self.episodes["cell"]].astype(np.int64)
        return np.where(self.episodes["steps"] > 0, (tiles - FIRST_OBJECT + 1).clip(0), 0)

    @in_turn
    def texts(self, envs: Selection = EVERY) -> NDArray[np.object_]:
        require_started(self.is_started)
        self._engine.describe(self._texts, self.shapes, self.world.tile_names)
        return self._texts[envs].copy()

    def families(self) -> NDArray[np.str_]:
        return np.array(FAMILY_NAMES)[self.tables.shapes["family"][self.episodes["shape"]]]

    def routes(self, envs: NDArray[np.intp], window: int) -> list[Routes]:
        places = self.episodes[envs][["shape", "state"]].tolist()
        by_letter = (self.shapes[shape].routes(state, window) for shape, state in places)
        return [
            routes._replace(tasks=routes.tasks[..., letters])
            for routes, letters in zip(by_letter, self._letters(envs), strict=True)
        ]

    def first_routes(self, envs: NDArray[np.intp], window: int) -> Windows:
        if self.first_windows.shape[:2] != (len(self.tables.states), window):
            self.first_windows = np.concatenate([shape.first_routes(window) for shape in self.shapes])
        return np.take_along_axis(self.first_windows[self.state_rows()[envs]], self._letters(envs)[:, None], 2)

    @in_turn
    def snapshot(self, env: int) -> GridSnapshot:
        require_started(self.is_started)
        episode = self.episodes[env].copy()
        row = self.observe(np.array([env]))
        shape = self.shapes[episode["shape"]]
        return GridSnapshot(self.world, shape, self.rules, episode, self.grids[env].copy(), row[0])

    def check_instructions(self, refuse: bool) -> None:
        self.refuses_misfits = refuse
        self._notice_misfits(self.shapes)

    def save(self) -> dict[str, NDArray] | None:
        if self.draw:  # the shapes that a user's sampler has given are no arrays
            return None
        return {f"episodes/{name}": self.episodes[name] for name in EPISODE.names or ()} | {"grids": self.grids}

    def restore(self, arrays: Mapping[str, NDArray]) -> None:
        for name, array in (self.save() or {}).items():
            array[...] = arrays[name]
        if self.episodes["shape"].max() >= len(self.shapes):
            raise SattlError("the checkpoint was made with other tasks than run.json names. Undo any edits to it.")
        self._attach()

    def weigh_sizes(self, weights: Mapping[int, float]) -> None:
        weights = size_weights(weights)
        if not weights.keys() <= self.sizes.keys():
            raise SattlError(f"only the sizes given at construction, {list(self.sizes)}, can be weighted")
        self.tables.layouts["threshold"] = thresholds(weights.get(size, 0) for size in self.sizes)

    def state_rows(self) -> NDArray[np.int32]:
        """Each episode's state, counted through the states of all the shapes."""
        return self.tables.shapes["first_state"][self.episodes["shape"]] + self.episodes["state"]

    def poses(self) -> NDArray[np.int32]:
        """Each agent's 4 * cell + heading."""
        return 4 * self.episodes["cell"] + self.episodes["heading"]

    def cells_in_view(self, envs: Selection = EVERY) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
        """Where each view's cells [envs, 25] are in `grids`, and which of them lie within the wall."""
        size = self.episodes["size"][envs, None]
        row, column = np.divmod(self.episodes["cell"][envs, None], size + 2 * PADDING)
        down, right = self._view_offsets[:, self.episodes["heading"][envs]]
        rows = row + down
        columns = column + right
        inside = (np.minimum(rows, columns) > PADDING) & (np.maximum(rows, columns) < PADDING + size - 1)
        return rows * (size + 2 * PADDING) + columns, inside

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _turns=Turns())
        self.episodes = self.episodes.copy()
        self.grids = self.grids.copy()
        self._attach()

    def _letters(self, envs: NDArray[np.intp]) -> Bytes:
        """In each of some episodes, the letter of each label."""
        return self.episodes["letter_of"][envs, FIRST_OBJECT - 1 : FIRST_OBJECT + len(self.world.objects)]

    def _take_guesses(self, guesses: list[int]) -> list[int]:
        """Jump in the episodes under way whose machines have their guess. Returns those that then have a new task."""
        envs = np.flatnonzero(np.where(self.ended, 0, guesses))
        states = self.episodes["state"][envs]
        for index, env in enumerate(envs.tolist()):
            jumps = self.shapes[self.episodes["shape"][env]].table.jumps[states[index]]
            if guesses[env] <= len(jumps):
                states[index] = jumps[guesses[env] - 1]
        return envs[np.array(self._engine.jump(envs, states), bool)].tolist()

    def _stop_by_chance(self, step: Transition) -> None:
        envs = np.flatnonzero(step.accepting & ~step.terminated & (self.stop_chance > 0))
        stopped = envs[next_words(self.episodes["random"], envs) < self.stop_chance * 2**64]
        step.terminated[stopped] = self.episodes["ended"][stopped] = True

    def _order(self, which: Mask) -> None:
        """Tell the engine the tasks of the episodes that are about to begin. Each is drawn from its own stream."""
        if self.draw and self.orders is not None:
            for env in np.flatnonzero(which).tolist():
                shape, tiles = self.draw(self.episodes["random"].item(env))
                self.actions.require_room(CompiledTask(shape.guide.machine))
                self.orders[env, : 1 + len(tiles)] = self._number_of(shape), *tiles

    def _number_of(self, wanted: Shape) -> int:
        """The number of the shape that has this one's formula, which is over slots. If none has, this one is added."""
        slotted = wanted.formula
        if not self.numbers:
            self.numbers = {in_slots(shape.formula): number for number, shape in enumerate(self.shapes)}
        if slotted not in self.numbers:
            shapes = [*self.shapes, wanted.unsampled]
            self._notice_misfits(shapes[-1:])
            self.tables = pack(self.world, shapes, self.sizes, self.maps, self.walls)._replace(
                layouts=self.tables.layouts
            )
            self.numbers[slotted] = len(self.shapes)
            self.shapes = shapes
            self._attach()
        return self.numbers[slotted]

    def _notice_misfits(self, shapes: Sequence[Shape]) -> None:
        """Refuse or warn of a task that its instruction cannot show, once `check_instructions` has asked for that.

        A choice that is shown in part can still be finished, so it is never refused.
        """
        if self.refuses_misfits is None:
            return
        wide = next((shape.too_wide for shape in shapes if shape.too_wide), None)
        if wide and self.refuses_misfits:
            raise too_wide(wide)
        if wide or any(shape.hides_options for shape in shapes):
            cause = "a task is too wide for it, and leaves it blank" if wide else "it has no room for every option"
            message = f"the observation's instruction does not tell all: {cause}."
            warnings.warn(f"{message} Agents that follow any formula need none.", SattlWarning, stacklevel=1)

    def _attach(self) -> None:
        """Make the engine anew, since it holds on to arrays that have been replaced."""
        guesses = max(shape.table.jumps.shape[1] for shape in self.shapes)
        self.actions = GuessingActions(spaces.Discrete(len(self.world.actions)), guesses)
        self.action_space = self.actions.space
        self._has_infinite_task = bool(self.tables.shapes["is_infinite"].any())
        paid = np.array([shape.payments(self.rules) for shape in self.shapes])
        self._engine = Engine(self.tables, self.episodes, self.grids, self.orders, self.world, paid, self.attempts)
        self._texts = np.full(self.count, "", object)
        self._view_offsets = view_offsets(self.world.turns)
        shapes = self.tables.shapes
        states = int(shapes["states"][shapes["family"] == Family.COMPOSITE].max(initial=0))
        self._scratch = np.empty((self.threads, 1 + 3 * 4 * self.grids.shape[1] * states), np.int32)
        bounds = pairwise(self.count * thread // self.threads for thread in range(self.threads + 1))
        self._shares = [(*bound, scratch) for bound, scratch in zip(bounds, self._scratch, strict=True)]

    def _require_built(self, built: bool) -> None:
        if not built:
            self.is_started = False
            raise Unplaceable("the formula cannot be placed on a map of this size. Use a larger size, or fewer tasks.")


@cache
def _pool(process: int, threads: int) -> ThreadPoolExecutor:
    """By process, since a fork leaves a pool's threads behind."""
    return ThreadPoolExecutor(threads)
