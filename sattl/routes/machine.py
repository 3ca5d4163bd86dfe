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
    """A run begins at the start of any route in `pool`, and finishes at its last goal. A forbidden label fails it.

    A route with no goal is finished by a time-out, which pays as an ordinary step, since no agent can see it coming.

    Args:
        pool: [route, task, label] of roles. No route is longer than the window.
        alphabet: the labels that those roles are for.
        rewards: `goal` for finishing, `violation` for failing in any way, and otherwise `step`.
    """

    def __init__(self, pool: Windows, alphabet: Alphabet, rewards: Rewards) -> None:
        self.rewards = rewards
        self.routes, self.window, _ = pool.shape
        self._padded = np.pad(pool, [(0, 0), (0, self.window), (0, 0)])
        has_goal = (pool == Role.GOAL).any(2)
        goals_left = has_goal[:, ::-1].cumsum(1)[:, ::-1]
        steps = [
            Step(rewards.step),
            Step(rewards.step, completed=True),
            Step(rewards.goal, finished=True, completed=True),
            Step(rewards.step, finished=True, completed=True),
            Step(rewards.violation, violation=True, failed=True),
            Step(rewards.violation, failed=True),
            Step(0, finished=True),
            Step(0, failed=True),
        ]
        kernel = RouteKernel(
            alphabet.atoms,
            np.array([[atom in label for atom in alphabet.atoms] for label in alphabet.labels], np.uint8),
            np.ascontiguousarray(pool).reshape(-1, len(alphabet.labels)),
            np.pad(goals_left.ravel(), (FIRST_ROUTE_STATE, 0)).astype(np.int32),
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
