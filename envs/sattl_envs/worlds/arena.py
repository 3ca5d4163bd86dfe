"""A world whose dynamics are three compiled functions, as those of the field's benchmarks are."""

from types import ModuleType
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, NDArray

from sattl.episodes.runner import WorldStep
from sattl.episodes.seeds import Mask, Seed, seed_streams, unseeded_streams
from sattl.routes.alphabet import Alphabet
from sattl_envs.arguments import checked_choices, checked_numbers, checked_pairs
from sattl_envs.batch import Observations, Selection
from sattl_envs.levels.level import Level
from sattl_envs.worlds.simulated import SimulatedWorld, Simulator


class Arena(SimulatedWorld):
    """Its kernel is a module of three functions, which work in place on a row per environment:

    - `place(states, streams, which)` begins episodes, with each environment's stream of random numbers;
    - `move(states, *actions, which, held, left)` steps, given the controls, the choices, or both. It sets a bit of
      `held` per atom that holds, in the order of `alphabet.atoms`, and `left` where the episode terminates;
    - `look(states, *observations)` fills an array per key of the observation.

    Attributes:
        state: the type of one environment's row.
        controls: the names of an action's numbers, which run from -1 to 1. In a world that also has `actions`, an
            action is a `Tuple` of those numbers and a choice.
    """

    alphabet: Alphabet
    kernel: ModuleType
    state: np.dtype
    controls: tuple[str, ...] = ()
    frees_gil = True

    def state_of(self, level: Level) -> ArrayLike:
        """The row in which a level begins. By default, the numbers of its places in turn, and then zeros."""
        numbers = [number for _, place in level.places for number in place]
        return np.pad(numbers, (0, self.state.shape[0] - len(numbers)))

    def action_space(self) -> spaces.Space:
        parts: list[spaces.Space] = []
        if self.controls:
            parts.append(spaces.Box(-1, 1, (len(self.controls),), np.float32))
        if self.actions:
            parts.append(spaces.Discrete(len(self.actions)))
        return spaces.Tuple(parts) if len(parts) > 1 else parts[0]

    def simulate(self, count: int) -> Simulator:
        return _ArenaSimulator(self, count)


class _ArenaSimulator(Simulator):
    """Holds the arrays that an arena's kernel works on, and counts steps to the horizon."""

    def __init__(self, arena: Arena, count: int) -> None:
        self.arena = arena
        self.labels = list(arena.alphabet.labels)
        self.states = np.zeros(count, arena.state)
        self.streams = unseeded_streams(count)
        self.steps = np.zeros(count, np.int64)
        space: Any = arena.observation_space()
        self._keys = list(space) if isinstance(space, spaces.Dict) else []
        self._parts = [(part.shape, part.dtype) for part in (space.values() if self._keys else [space])]
        bits = {atom: 1 << place for place, atom in enumerate(arena.atoms)}
        self._numbers = np.zeros(1 << len(bits), np.int64)  # of the labels, by the atoms that hold
        for number, label in enumerate(self.labels):
            self._numbers[sum(bits[atom] for atom in label)] = number

    def reset(self, seed: Seed, which: Mask) -> None:
        seed_streams(self.streams, seed, which)
        self.arena.kernel.place(self.states, self.streams, which)
        self.steps[which] = 0

    def step(self, actions: ArrayLike, which: Mask) -> WorldStep:
        count = len(self.states)
        held = np.zeros(count, np.int64)
        left = np.zeros(count, bool)
        self.arena.kernel.move(self.states, *self._checked(actions), which, held, left)
        self.steps += which
        return WorldStep(self._numbers.take(held), left, which & (self.steps >= self.arena.horizon))

    def observe(self, envs: Selection) -> Observations:
        states = self.states[envs]
        arrays = [np.empty((len(states), *shape), dtype) for shape, dtype in self._parts]
        self.arena.kernel.look(states, *arrays)
        return dict(zip(self._keys, arrays, strict=True)) if self._keys else arrays[0]

    def state(self, env: int) -> NDArray:
        return self.states[env].copy()

    def load(self, env: int, level: Level) -> None:
        self.states[env] = self.arena.state_of(level)

    def arrays(self) -> dict[str, NDArray]:
        return {"states": self.states, "streams": self.streams, "steps": self.steps}

    def _checked(self, actions: ArrayLike) -> list[NDArray]:
        """An array for each part of the actions."""
        count = len(self.states)
        controls = self.arena.controls
        choices = self.arena.actions
        if not controls:
            return [checked_choices(actions, choices, count)]
        if not choices:
            return [checked_numbers(actions, controls, count)]
        numbers, chosen = checked_pairs(actions, f"the numbers ({', '.join(controls)}) and a choice")
        return [checked_numbers(numbers, controls, count), checked_choices(chosen, choices, count)]
