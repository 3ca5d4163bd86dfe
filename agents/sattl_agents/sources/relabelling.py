"""What a stored step would have done under tasks other than the one that it was taken for.

A world does not know its task, so a step's label is all that any task needs of it. That is hindsight relabelling
(Kaelbling 1993) for a follower, and counterfactual experience (Toro Icarte et al. 2022) for a given machine.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import lru_cache
from itertools import cycle
from typing import NamedTuple

import numpy as np
from gymnasium.spaces import Dict
from numpy.typing import NDArray

from sattl.episodes.seeds import Mask
from sattl.logic.labels import Label
from sattl.machines.graphs.reward_machine import RewardMachine
from sattl.machines.machine import Machine
from sattl.routes.machine import RouteMachine
from sattl.routes.roles import Role
from sattl.wrappers.encodings import encoded
from sattl_agents.networks.encoder import Rows
from sattl_agents.spaces.records import TaskSpaces
from sattl_envs.records import RecordLayout

States = NDArray[np.int64]  # [..., task]: numbers that only their relabeller understands

_FROM_THE_START = 0.8  # the share of routes that are drawn at their first task
_MOST_STATES = 4  # of a machine, from which one piece is replayed
_MOST_CACHED = 1 << 16


class Outcomes(NamedTuple):
    """What steps do: [step, piece, task, goal], with the goals of `SeparateEncoder`."""

    after: States  # [step, piece, task]: the state for any goal that has `moved`
    moved: Mask  # the run goes on in another state
    nearer: Mask  # and that is nearer to finishing
    ended: Mask
    rewards: NDArray
    last_rewards: NDArray  # had time run out at this step


class Relabeller(ABC):
    """The states of the tasks on which an agent is trained, in any of which a stored step can be taken.

    Attributes:
        pays_chance: whether all that they pay is 1 for a clean success, so that a value is a chance.
    """

    pays_chance = True

    @abstractmethod
    def pack(self, labels: Sequence[Label], numbers: NDArray[np.int64]) -> NDArray:
        """The `labels` with these numbers, in a form that keeps its meaning when a run is resumed."""

    @abstractmethod
    def draw(self, rng: np.random.Generator, pieces: int) -> States:
        """[piece, task]: for each of some pieces of episodes, random states in which to take each of its steps."""

    @abstractmethod
    def step(self, states: States, labels: NDArray, terminal: Mask) -> Outcomes:
        """What steps [step, piece] do there, given their packed labels and whether the world ended the episode."""

    @abstractmethod
    def show(self, states: States) -> Rows:
        """Records with the keys by which an observation shows those states."""


class RouteRelabeller(Relabeller):
    """For a follower. A state is a route of the pool, times the window, plus how many of its tasks are done.

    Each label in turn is the goal of that state's first task, and then staying is. So one state a piece is enough.
    """

    def __init__(self, machine: RouteMachine) -> None:
        self._machine = machine
        self._goals = np.arange(len(machine.alphabet.labels) + 1)

    def pack(self, labels: Sequence[Label], numbers: NDArray[np.int64]) -> NDArray:
        return numbers.astype(np.int16)

    def draw(self, rng: np.random.Generator, pieces: int) -> States:
        routes = rng.integers(self._machine.routes, size=(pieces, 1))
        done = rng.integers(self._machine.lengths[routes]) * (rng.random(routes.shape) > _FROM_THE_START)
        return routes * self._machine.window + done

    def step(self, states: States, labels: NDArray, terminal: Mask) -> Outcomes:
        routes, done = np.divmod(states, self._machine.window)
        is_goal = labels[..., None, None] == self._goals
        is_forbidden = self._machine.roles_at(routes, done, labels[..., None]) == Role.FORBIDDEN
        finished = is_goal & (done + 1 == self._machine.lengths[routes])[..., None]
        ended = finished | (is_forbidden[..., None] & ~is_goal) | terminal[..., None, None]
        moved = is_goal & ~ended
        held_out = ~ended & (self._goals == self._goals[-1])
        return Outcomes(
            np.broadcast_to(states + 1, ended.shape[:3]), moved, moved, ended, finished, finished | held_out
        )

    def show(self, states: States) -> Rows:
        windows = self._machine.windows_at(*np.divmod(states.ravel(), self._machine.window))
        rows = np.empty(states.size, [("tasks", windows.dtype, windows.shape[1:])])
        rows["tasks"] = windows
        return rows.reshape(states.shape)


class MachineRelabeller(Relabeller):
    """For given machines. It numbers their states as stored labels lead to them, so no others cost anything."""

    def __init__(self, machines: Sequence[Machine], spaces: TaskSpaces) -> None:
        assert spaces.encoding
        self.pays_chance = all(machine.rewards for machine in machines)
        self._encoding = spaces.encoding
        self._atoms = sorted({atom for machine in machines for atom in machine.atoms})
        self._states: list[tuple[Machine, int]] = []
        self._numbers: dict[tuple[Machine, int], int] = {}
        self._layout = RecordLayout(Dict(self._encoding.spaces()))
        self._shown = np.zeros(0, self._layout.dtype)
        self._follow = lru_cache(_MOST_CACHED)(self._outcome)
        for machine in machines:
            self._number(machine, machine.start)

    @staticmethod
    def serves(machine: Machine) -> bool:
        """Whether a machine reads labels alone, and its task is to gain discounted rewards. That of LTL is not."""
        return not machine.kernel.functions and (isinstance(machine.source, RewardMachine) or not machine.is_infinite)

    def pack(self, labels: Sequence[Label], numbers: NDArray[np.int64]) -> NDArray:
        used, places = np.unique(numbers, return_inverse=True)
        holds = [[*(atom in labels[number] for atom in self._atoms), False] for number in used.tolist()]
        return np.packbits(holds, 1)[places.reshape(numbers.shape)]

    def draw(self, rng: np.random.Generator, pieces: int) -> States:
        count = len(self._states)
        return (rng.integers(count, size=(pieces, 1)) + np.arange(min(count, _MOST_STATES))) % count

    def step(self, states: States, labels: NDArray, terminal: Mask) -> Outcomes:
        cases = zip(cycle(states.tolist()), map(bytes, labels.reshape(terminal.size, -1)), terminal.ravel().tolist())
        found = [self._follow(state, label, end) for tasks, label, end in cases for state in tasks]
        after, moved, nearer, ended, *rewards = np.transpose(found).reshape(-1, *terminal.shape, states.shape[1], 1)
        return Outcomes(after[..., 0].astype(np.int64), moved > 0, nearer > 0, ended > 0, *rewards)

    def show(self, states: States) -> Rows:
        if new := self._states[len(self._shown) :]:
            rows = [self._layout.pack(encoded(self._encoding, *state))[0] for state in new]
            self._shown = np.concatenate([self._shown, *rows], dtype=self._layout.dtype)
        return self._shown[states]

    def _outcome(self, number: int, packed: bytes, terminal: bool) -> tuple[float, ...]:
        """The fields of `Outcomes`, for one state."""
        machine, state = self._states[number]
        holds = np.unpackbits(np.frombuffer(packed, np.uint8))
        label = [atom for atom, held in zip(self._atoms, holds, strict=False) if held]
        after, step = machine.step(state, label, end=terminal)
        last = machine.step(state, label, end=terminal, truncated=True)[1]
        ended = terminal or step.finished or step.failed
        reached = number if ended else self._number(machine, after)
        nearer = not ended and machine.distance(after) < machine.distance(state)
        return reached, reached != number, nearer, ended, step.reward, last.reward

    def _number(self, machine: Machine, state: int) -> int:
        if (machine, state) not in self._numbers:
            self._numbers[machine, state] = len(self._states)
            self._states.append((machine, state))
        return self._numbers[machine, state]
