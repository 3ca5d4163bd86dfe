"""Tasks as an agent is shown them, with a role for each label that its world can give; and the way back to SATTL."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sattl.logic.conditions import separating
from sattl.logic.labels import Label
from sattl.logic.ltlf import END
from sattl.logic.syntax import Task

Windows = NDArray[np.uint8]  # [..., task, label] of `Role`. Past a route's last task, every label is harmless.


class Role(IntEnum):
    """What a label means to a reach-avoid task. One with no goal is to keep off what is forbidden until the end."""

    HARMLESS = 0
    GOAL = 1
    FORBIDDEN = 2


class Route(NamedTuple):
    """One of some `Routes`."""

    tasks: Windows  # [task, label]
    rest: int
    guess: int

    def describe(self, labels: Sequence[Label]) -> list[str]:
        """Its tasks as SATTL, in a world with these `labels`, and how many more there are."""
        shown = [str(to_task(roles, labels)) for roles in self.tasks if roles.any()]
        return [*shown, f"and {self.rest} more"] if self.rest and (self.tasks[-1] == Role.GOAL).any() else shown


class Routes(NamedTuple):
    """The ways on from one state of a machine, of which an agent follows one. The shortest come first."""

    tasks: Windows  # [route, task, label]: the first few tasks of each
    rest: NDArray[np.int64]  # per route, how many tasks lie past those
    needed: NDArray[np.bool_]  # [route, label]: whether it is the only goal of one of the latter
    guesses: NDArray[np.int64] | None = None  # per route, the guess to take first, or 0. None if all take none.

    def one(self, number: int) -> Route:
        """The route with this number."""
        return Route(self.tasks[number], self.rest[number], 0 if self.guesses is None else self.guesses[number])

    def myopic(self) -> "Routes":
        """The same routes, of which only the first tasks are shown."""
        hidden = (self.tasks[:, 1:] == Role.GOAL).any(2).sum(1)
        tasks = self.tasks.copy()
        tasks[:, 1:] = Role.HARMLESS
        return Routes(tasks, self.rest + hidden, np.zeros_like(self.needed), self.guesses)


def to_task(roles: NDArray, labels: Sequence[Label]) -> Task:
    """The SATTL task that gives each of `labels` its role. One with no goal lasts until the end."""
    harmless, goals, forbidden = ([label for label, its in zip(labels, roles, strict=True) if its == r] for r in Role)
    safety = separating(harmless, forbidden)
    return Task(safety, separating(goals, harmless + forbidden) if goals else END)
