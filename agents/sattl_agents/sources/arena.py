"""LetterWorld, FlatWorld and Zones as a source."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import chain, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sattl_agents.settings import Settings
from sattl_agents.sources.following.batch import FormulaBatch
from sattl_agents.sources.following.encoder import Places
from sattl_agents.sources.following.source import FollowingSource
from sattl_agents.sources.following.spaces import FollowingSpaces
from sattl_agents.sources.given import Given
from sattl_agents.sources.source import Flags, Player
from sattl_agents.spaces import Rows
from sattl_envs.arenas import ARENAS, find_arena
from sattl_envs.arenas.planner import plan_in_arena
from sattl_envs.arenas.simulator import ArenaSimulator
from sattl_envs.dice import Dice
from sattl_envs.levels.level import Level


class _ArenaBatch(FormulaBatch):
    walkers: ArenaSimulator

    def levels(self, envs: NDArray[np.intp]) -> list[Level]:
        arena, states = self.walkers.arena, self.walkers.states
        return [replace(arena.level_of(states[env]), formula=self.referee.formula(env)) for env in envs.tolist()]

    def load(self, levels: Sequence[Level]) -> None:
        self.reset(np.zeros(self.count, np.uint64))
        self.walkers.load(np.arange(self.count), levels)
        for env, level in enumerate(levels):
            self.referee.assign(env, level.formula)
        self._begin()

    def solvable(self) -> Flags | None:
        if not self.walkers.arena.has_planner:
            return None
        return np.array([plan_in_arena(self.walkers, self.referee, env).finished for env in range(self.count)])


class ArenaSource(FollowingSource):
    formula_batch = _ArenaBatch

    def __init__(self, settings: Settings, given: Given) -> None:
        super().__init__(settings, given)
        given.refuse_code(settings.place)
        self.arena, self.spaces = find_arena(settings.place), self.spaces_of(settings)

    @staticmethod
    def worlds() -> Collection[str]:
        return ARENAS

    @classmethod
    def spaces_of(cls, settings: Settings) -> FollowingSpaces:
        arena = find_arena(settings.place)
        world, action = arena.observation_space(), arena.action_space()
        return FollowingSpaces(world, action, arena.alphabet, arena.places and Places(*arena.places), settings)

    def open_walkers(self, count: int) -> ArenaSimulator:
        return ArenaSimulator(self.arena, count)

    def yardsticks(self) -> dict[str, Player]:
        return {"optimal": _Planner()} if self.arena.has_planner else {}

    def count_batches(self) -> int:
        return self.count_shares()


class _Planner:
    """Where there is no way to finish, it takes action 0."""

    def begin(self, batch: Any, dice: Dice) -> None:
        plans = (plan_in_arena(batch.walkers, batch.referee, env) for env in range(batch.count))
        self._routes = [chain(plan.actions, repeat(0)) for plan in plans]

    def play(self, observations: Rows, playing: NDArray[np.intp], progressed: Flags) -> NDArray:
        return np.array([next(self._routes[env]) for env in playing])
