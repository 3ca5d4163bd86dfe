"""A world with no task of its own as a batch: under sequences of tasks for training, and formulas for evaluation."""

from itertools import repeat
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from sattl.following.referee import Referee
from sattl.following.routes import Role, Routes, Tasks
from sattl_agents.settings import RewardSettings
from sattl_agents.sources.following.spaces import FollowingSpaces
from sattl_agents.sources.source import Batch, Flags, Transition
from sattl_agents.spaces import Rows
from sattl_envs.arenas.simulator import Moved

_MULTIPLIER, _INCREMENT = np.uint64(6364136223846793005), np.uint64(1442695040888963407)  # Knuth's generator


class Walkers(Protocol):
    """Environments that report labels, and restart only when told to. `ArenaSimulator` documents it.

    What they observe is one array, or has one under each key.
    """

    count: int

    def reset(self, seed: NDArray[np.uint64] | None, which: Flags) -> None: ...
    def step(self, actions: NDArray, which: Flags) -> Moved: ...
    def observe(self, which: Any = ...) -> Any: ...
    def arrays(self) -> dict[str, NDArray] | None: ...
    def close(self) -> None: ...


class _WalkersBatch(Batch):
    """Its labels are numbers in the alphabet."""

    def __init__(self, walkers: Walkers, spaces: FollowingSpaces) -> None:
        self.walkers, self.spaces, self.count = walkers, spaces, walkers.count
        self.tasks = np.zeros((self.count, *spaces.observation["tasks"].shape), np.uint8)
        self._everyone = np.ones(self.count, bool)

    def observe(self, which: Flags | slice = slice(None)) -> Rows:
        return self.spaces.pack(self.walkers.observe(which), self.tasks[which])

    def close(self) -> None:
        self.walkers.close()


class SequenceBatch(_WalkersBatch):
    """Each episode has a sequence from `pool`. Finishing it pays 1, and a forbidden label ends it."""

    def __init__(self, walkers: Walkers, spaces: FollowingSpaces, pool: Tasks, settings: RewardSettings) -> None:
        super().__init__(walkers, spaces)
        self._pool, self._settings = pool, settings
        self.schedule(0)
        self._draws = np.zeros(self.count, np.uint64)
        self._waited = np.zeros(self.count, np.int64)  # steps in the present task

    def reset(self, seeds: NDArray[np.uint64]) -> None:
        self.walkers.reset(seeds, self._everyone)
        self._draws[:] = seeds
        self._draw(self._everyone)

    def step(self, actions: NDArray) -> Transition:
        labels, left, timed_out = self._hold(actions)
        roles = self._roles(labels)
        reached, violation = roles == Role.GOAL, roles == Role.FORBIDDEN
        self.tasks[reached] = np.pad(self.tasks[reached, 1:], [(0, 0), (0, 1), (0, 0)])
        self._waited[:] = (self._waited + 1) * ~reached
        timed_out = timed_out | (self._waited >= (self._settings.patience or np.inf))
        no_goal = ~(self.tasks[:, 0] == Role.GOAL).any(1)
        finished = reached & no_goal
        failed = violation | (left & ~finished)
        ended = finished | failed | timed_out
        final = self.observe()
        rows = final.copy()
        if ended.any():
            self.walkers.reset(None, ended)
            self._draw(ended)
            rows[ended] = self.observe(ended)
        return Transition(
            observations=rows,
            final_observations=final,
            rewards=np.select([finished, failed], [1.0, -self._cost], -self._settings.step_cost),
            bonuses=self._bonus / self.spaces.window * (reached & ~finished),
            terminated=finished | failed,
            truncated=timed_out,
            finished=finished | (timed_out & no_goal & ~failed),
            progressed=reached & ~ended,
            violations=violation.astype(np.int64),
            labels=labels,
        )

    def schedule(self, progress: float) -> None:
        """By half time the bonus is gone, so that the critic's values compare routes fairly, and failing costs in full.

        At full cost from the start, an agent learns to stand still.
        """
        grown = min(2 * progress, 1)
        self._bonus, self._cost = (1 - grown) * self._settings.progress_bonus, grown * self._settings.failure_cost

    def arrays(self) -> dict[str, NDArray] | None:
        world = self.walkers.arrays()
        return world and world | {"tasks": self.tasks, "draws": self._draws, "waited": self._waited}

    def _hold(self, actions: NDArray) -> Moved:
        """Each environment's last step."""
        moved = self.walkers.step(actions, self._everyone)
        for _ in range(self._settings.hold - 1):
            holding = (self._roles(moved.labels) == Role.HARMLESS) & ~(moved.terminated | moved.truncated)
            moved = Moved._make(map(np.where, repeat(holding), self.walkers.step(actions, holding), moved))
        return moved

    def _roles(self, labels: NDArray[np.integer]) -> Tasks:
        return self.tasks[np.arange(self.count), 0, labels]

    def _draw(self, which: Flags) -> None:
        self._draws[which] = self._draws[which] * _MULTIPLIER + _INCREMENT
        self._waited[which] = 0
        self.tasks[which] = self._pool[(self._draws[which] >> 32) % len(self._pool)]


class FormulaBatch(_WalkersBatch):
    """Each episode has a formula, and ends at a violation. Its rows show the first route, as the paper would."""

    def __init__(self, walkers: Walkers, spaces: FollowingSpaces, referee: Referee) -> None:
        super().__init__(walkers, spaces)
        self.referee, self._playing, self._nodes = referee, self._everyone, np.zeros(self.count, np.intp)

    def reset(self, seeds: NDArray[np.uint64]) -> None:
        self.walkers.reset(seeds, self._everyone)
        self.referee.begin(self._everyone, seeds)
        self._begin()

    def step(self, actions: NDArray) -> Transition:
        playing, before = self._playing, self.referee.states()
        labels, left, timed_out = self.walkers.step(actions, playing)
        steps = self.referee.step(labels, left, timed_out)
        terminated = playing & (left | steps.finished | steps.violation | (steps.failed & ~timed_out))
        self._playing = playing & ~(terminated | timed_out)
        progressed = self._playing & (before != self.referee.states()).any(1)
        for env in np.flatnonzero(progressed).tolist():
            progressed[env] = self._nodes[env] != self.referee.node(env)
        self._show(progressed)
        rows = self.observe()
        return Transition(
            observations=rows,
            final_observations=rows,
            rewards=steps.reward * playing,
            bonuses=np.zeros(self.count),
            terminated=terminated,
            truncated=timed_out,
            finished=steps.finished & ~steps.violation,
            progressed=progressed,
            violations=steps.violation.astype(np.int64),
            labels=labels,
        )

    def routes(self, envs: NDArray[np.intp], window: int) -> list[Routes]:
        return [self.referee.routes(env, window) for env in envs.tolist()]

    def names(self, labels: NDArray) -> list[list[str]]:
        return [sorted(self.spaces.alphabet.labels[label]) for label in labels.tolist()]

    def formula(self, env: int) -> str | None:
        return str(self.referee.formula(env) or "") or None

    def _begin(self) -> None:
        self._playing = self._everyone
        self._show(self._everyone)

    def _show(self, which: Flags) -> None:
        for env in np.flatnonzero(which).tolist():
            self._nodes[env] = self.referee.node(env)
            self.tasks[env] = self.referee.routes(env, self.spaces.window).tasks[0]
