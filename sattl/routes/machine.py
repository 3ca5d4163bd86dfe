"""A pool of routes as one machine, so that a follower can be trained on routes as it would be on formulas."""

import numpy as np
from numpy.typing import NDArray

from sattl.machines.machine import Machine
from sattl.machines.rewards import Rewards
from sattl.machines.rules import Rules
from sattl.machines.steps import Step
from sattl.routes.alphabet import Alphabet
from sattl.routes.kernel import FIRST_ROUTE_STATE, RouteKernel
from sattl.routes.roles import Role, Windows


class RouteMachine(Machine):
    """A run begins at the start of any route in `pool`, and finishes with its last task. A forbidden label fails it.

    A last task with no goal is one of staying. A time-out finishes it, which no agent can see coming, so each of its
    steps pays a little instead. After a goal, failing to stay costs nothing but that pay. Otherwise an agent that
    cannot yet stay would learn never to arrive.

    Args:
        pool: [route, task, label] of roles. No route is longer than the window.
        alphabet: the labels that those roles are for.
        rewards: `goal` for finishing, `violation` for any other failing, and otherwise `step`.
        staying_reward: what a step of staying pays in place of `step`.

    Attributes:
        lengths: per route, how many tasks it has.
        is_staying: [route, task]: whether that task has no goal.
    """

    def __init__(self, pool: Windows, alphabet: Alphabet, rewards: Rewards, staying_reward: float = 0.0) -> None:
        self.alphabet = alphabet
        self.rewards = rewards
        self.routes, self.window, _ = pool.shape
        self._padded = np.pad(pool, [(0, 0), (0, self.window), (0, 0)])
        self.is_staying = ~(self._padded == Role.GOAL).any(2)
        self.lengths = (pool != Role.HARMLESS).any(2).sum(1).clip(1)
        tasks_left = self.lengths[:, None] - np.arange(self.window)
        is_staying = self.is_staying[:, : self.window]
        has_arrived = is_staying & (np.arange(self.window) > 0)
        steps = [
            Step(rewards.step),
            Step(staying_reward),
            Step(rewards.step, completed=True),
            Step(rewards.goal, finished=True, completed=True),
            Step(staying_reward, finished=True, completed=True),
            Step(rewards.violation, violation=True, failed=True),
            Step(rewards.violation, failed=True),
            Step(0, violation=True, failed=True),
            Step(0, failed=True),
            Step(0, finished=True),
            Step(0, failed=True),
        ]
        kernel = RouteKernel(
            alphabet.atoms,
            alphabet.holds.astype(np.uint8),
            np.ascontiguousarray(pool).reshape(-1, len(alphabet.labels)),
            _per_state(tasks_left.clip(0), np.int32),
            _per_state(is_staying, np.uint8),
            _per_state(has_arrived, np.uint8),
            steps,
        )
        super().__init__(pool, Rules(rewards=rewards), kernel)

    def states_at(self, routes: NDArray[np.integer], done: NDArray[np.integer]) -> NDArray[np.integer]:
        """The states of runs that have `done` so many tasks of these routes."""
        return FIRST_ROUTE_STATE + self.window * routes + done

    def roles_at(self, routes: NDArray[np.integer], done: NDArray[np.integer], labels: NDArray[np.integer]) -> NDArray:
        """The role of a label in the present task of each of those runs."""
        return self._padded[routes, done, labels]

    def windows_at(self, routes: NDArray[np.integer], done: NDArray[np.integer]) -> Windows:
        """The tasks that those runs have left."""
        return self._padded[routes[:, None], done[:, None] + np.arange(self.window)]


def _per_state(per_task: NDArray, dtype: type) -> NDArray:
    """From a value for each [route, task], one for each of the kernel's states."""
    return np.pad(per_task.ravel(), (FIRST_ROUTE_STATE, 0)).astype(dtype)
