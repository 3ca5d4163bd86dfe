"""What people are shown of an episode, in any world."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sattl.logic.ltlf import Ltlf
from sattl.logic.syntax import Formula, Task
from sattl.routes.guide import Guide
from sattl.routes.roles import signed_names

ROLES = ("reach", "avoid", "stay on", "other task", "")  # the last is that of an atom outside the formula

Pixels = NDArray[np.uint8]
Point = tuple[float, float]
Roles = tuple[tuple[str, str], ...]  # atoms, each with its role


class Mark(NamedTuple):
    """Where an atom holds: a disc or, if it has an icon, the square round that."""

    atom: str
    x: float
    y: float
    radius: float


class Ground(NamedTuple):
    """What stays put in an episode: the square from -edge to edge, with y upwards."""

    edge: float
    marks: tuple[Mark, ...]
    cells: int = 0  # per side, if it is a grid
    walls: tuple[Point, ...] = ()  # the centres of their cells
    icon: Callable[[str], Pixels | None] | None = None  # of an atom
    atoms: tuple[str, ...] = ()  # all of the world's, if they need more than an initial to be told apart


class Scene(NamedTuple):
    """The ground, and where the agent is on it."""

    ground: Ground
    position: Point
    heading: float | None = None  # anticlockwise from the x axis


class AgentView(NamedTuple):
    """An observation that is a picture."""

    pixels: Pixels
    rows: tuple[str, ...]  # what each row of tiles shows
    corners: tuple[Point, Point]  # of the part of the ground that it covers


class Progress(NamedTuple):
    """Where a run stands in its formula."""

    formula: Formula | Ltlf | None  # None for a reward machine
    task: Task | None  # None once the run is over
    finished: bool
    guide: Guide
    row: int  # of the guide's table
    names: tuple[tuple[str, str], ...] = ()  # what the guide's atoms stand for, if not for themselves


class Moment(NamedTuple):
    """An episode at its start, or just after a step. The counts are those so far."""

    world: str
    scene: Scene
    steps: int
    progress: Progress | None = None  # if there is a formula
    completed: int = 0
    violations: int = 0
    total_reward: float = 0.0
    view: AgentView | None = None

    @property
    def headline(self) -> str:
        """The task under way, or how the run ended."""
        if not self.progress:
            return self.world
        if self.progress.task:
            return f"Task: {self.progress.task}"
        return "Finished" if self.progress.finished else "Failed"

    @property
    def status(self) -> str:
        """The counts, as one line."""
        counts = f"   tasks done {self.completed}   violations {self.violations}   return {self.total_reward:+.2f}"
        return f"step {self.steps}{counts if self.progress else ''}"


def roles_at(history: Sequence[Moment]) -> Roles:
    """The role of every atom that is on the ground or in the formula, in the order of `ROLES`.

    They are those of the current task or, once the run is over, of all that it had.
    """
    now = history[-1]
    roles = dict.fromkeys(sorted({mark.atom for mark in now.scene.ground.marks}), "")
    if now.progress:
        names = dict(now.progress.names)
        roles |= {names.get(atom, atom): "other task" for atom in now.progress.guide.machine.atoms}
        tasks = [moment.progress and moment.progress.task for moment in ([now] if now.progress.task else history)]
        for task in filter(None, dict.fromkeys(tasks)):
            roles |= _roles_in(task)
    return tuple(sorted(roles.items(), key=lambda entry: ROLES.index(entry[1])))


def _roles_in(task: Task) -> dict[str, str]:
    safety, goal = map(signed_names, task.children)
    sides = (("stay on", safety, True), ("avoid", safety | goal, False), ("reach", goal, True))
    return {name: role for role, literals, wanted in sides for sign, name in literals if sign == wanted}
