"""What people are shown of an episode, in any world."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sattl.errors import SattlError
from sattl.logic.conditions import signed_names
from sattl.logic.labels import Label
from sattl.logic.languages import AnyFormula
from sattl.logic.syntax import Task
from sattl.machines.machine import Machine
from sattl.routes.guide import Guide

ROLES = ("reach", "avoid", "stay on", "other task", "")  # the last is that of an atom outside the formula
_MOST_LABELS = 300  # this and the next bound an automaton that is tabulated only to be shown
_MOST_STATES = 1000

Pixels = NDArray[np.uint8]
Point = tuple[float, float]
Roles = tuple[tuple[str, str], ...]  # atoms, each with its role


class Mark(NamedTuple):
    """Where an atom holds: a disc or, if it has an icon, the square round that."""

    atom: str
    x: float
    y: float
    radius: float


class Region(NamedTuple):
    """A rectangle in which an atom holds."""

    atom: str
    left: float
    bottom: float
    right: float
    top: float


class Ground(NamedTuple):
    """What seldom changes in an episode: the square from -edge to edge, with y upwards."""

    edge: float
    marks: tuple[Mark, ...]
    cells: int = 0  # per side, if it is a grid
    walls: tuple[Point, ...] = ()  # the centres of their cells
    icon: Callable[[str], Pixels | None] | None = None  # of an atom
    atoms: tuple[str, ...] = ()  # all of the world's, if they need more than an initial to be told apart
    regions: tuple[Region, ...] = ()


class Scene(NamedTuple):
    """The ground, and where the agent is on it."""

    ground: Ground
    position: Point
    heading: float | None = None  # anticlockwise from the x axis
    carried: tuple[str, ...] = ()  # the atoms of what it has picked up


class Frame(NamedTuple):
    """What a user's environment draws of itself, which stands in for a `Scene`."""

    png: bytes | None = None  # None if it was not asked to draw, or cannot


class AgentView(NamedTuple):
    """An observation that is a picture."""

    pixels: Pixels
    rows: tuple[str, ...]  # what each row of tiles shows
    corners: tuple[Point, Point]  # of the part of the ground that it covers


class Progress(NamedTuple):
    """Where a run stands in its formula."""

    formula: AnyFormula | None  # None for a reward machine
    task: Task | None  # None once the run is over
    finished: bool
    guide: Guide
    row: int  # of the guide's table
    names: tuple[tuple[str, str], ...] = ()  # what the guide's atoms stand for, if not for themselves


class Moment(NamedTuple):
    """An episode at its start, or just after a step. The counts are those so far."""

    world: str
    scene: Scene | Frame
    steps: int
    progress: Progress | None = None  # if there is a formula
    completed: int = 0
    violations: int = 0
    total_reward: float = 0.0
    view: AgentView | None = None
    label: Label = frozenset()  # what holds. Only a `Frame` needs to be told it.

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


@lru_cache(maxsize=16)
def guide_to_show(machine: Machine, seen: tuple[Label, ...]) -> Guide | None:
    """A machine over labels that stand in for those of a world that does not list its own; or None, if too large.

    They are those that have been `seen`, and every set of up to k of its atoms, for the least k that lets it finish.
    """
    labels = dict.fromkeys(label.intersection(machine.atoms) for label in seen)
    with suppress(SattlError):  # too many states, or rewards that no table can hold
        for size in range(min(len(machine.atoms), 1), len(machine.atoms) + 1):
            if len(labels) + math.comb(len(machine.atoms), size) > _MOST_LABELS:
                break
            labels |= dict.fromkeys(map(frozenset, combinations(machine.atoms, size)))
            if (guide := Guide(machine, list(labels), _MOST_STATES)).can_finish:
                return guide
    return None


def roles_at(history: Sequence[Moment]) -> Roles:
    """The role of every atom that is on the ground or in the formula, in the order of `ROLES`.

    They are those of the current task or, once the run is over, of all that it had.
    """
    now = history[-1]
    marks = now.scene.ground.marks + now.scene.ground.regions if isinstance(now.scene, Scene) else ()
    roles = dict.fromkeys(sorted({mark.atom for mark in marks}), "")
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
