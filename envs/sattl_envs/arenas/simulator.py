"""A batch of an arena's episodes, with no task. The Gymnasium environments and the trainer are built on it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, NDArray

from sattl.concurrency import Turns, in_turn
from sattl.errors import SattlError, require_whole
from sattl.limits import MAX_BATCH
from sattl_envs.arenas.arena import Arena
from sattl_envs.arguments import Seed, checked_choices, checked_numbers, seed_streams
from sattl_envs.levels.level import Level

Mask = NDArray[np.bool_]


class Moved(NamedTuple):
    """One step of every environment. One that stood still has label 0, and ends nothing."""

    labels: NDArray[np.integer]  # numbers in the alphabet
    terminated: Mask
    truncated: Mask


class ArenaSimulator:
    """It restarts no episode by itself. `states`, `streams` and `steps` are its whole state."""

    def __init__(self, arena: Arena, count: int) -> None:
        self.arena, self.count = arena, require_whole("the number of environments", count, 1, MAX_BATCH)
        self.started, self._turns = False, Turns()
        self.states, self.steps = np.zeros(count, arena.state), np.zeros(count, np.int64)
        self.streams = np.random.SeedSequence().generate_state(count, np.uint64).astype(np.uint64)
        self._space: Any = arena.observation_space()
        bits = {atom: 1 << place for place, atom in enumerate(arena.alphabet.atoms)}
        self._numbers = np.zeros(1 << len(bits), np.uint8)  # by the atoms that hold
        for number, label in enumerate(arena.alphabet.labels):
            self._numbers[sum(bits[atom] for atom in label)] = number

    @in_turn
    def reset(self, seed: Seed, which: Mask) -> None:
        if not which.all():
            self.require_started()
        seed_streams(self.streams, seed, which)
        self.arena.kernel.place(self.states, self.streams, which.view(np.uint8))
        self.steps[which], self.started = 0, True

    @in_turn
    def load(self, envs: NDArray[np.intp], levels: Sequence[Level]) -> None:
        """Just after a reset: begin on these levels instead."""
        for env, level in zip(envs.tolist(), levels, strict=False):
            self.states[env] = self.arena.state_of(level)

    @in_turn
    def step(self, actions: ArrayLike, which: Mask) -> Moved:
        self.require_started()
        checked = (checked_numbers if self.arena.continuous else checked_choices)(
            actions, self.arena.actions, self.count
        )
        held, left = np.zeros(self.count, np.int64), np.zeros(self.count, bool)
        self.arena.kernel.move(self.states, checked, which.view(np.uint8), held, left.view(np.uint8))
        self.steps += which
        return Moved(self._numbers[held], left, which & (self.steps >= self.arena.horizon))

    @in_turn
    def observe(self, which: Mask | slice = slice(None)) -> Any:
        self.require_started()
        states, is_dict = self.states[which], isinstance(self._space, spaces.Dict)
        parts = self._space.values() if is_dict else [self._space]
        arrays = [np.empty((len(states), *part.shape), part.dtype) for part in parts]
        self.arena.kernel.look(states, *arrays)
        return dict(zip(self._space, arrays, strict=True)) if is_dict else arrays[0]

    def arrays(self) -> dict[str, NDArray]:
        return {"states": self.states, "streams": self.streams, "steps": self.steps}

    def close(self) -> None:
        """It holds nothing."""

    def require_started(self) -> None:
        if not self.started:
            raise SattlError("there is no episode yet. Call reset() first.")
