"""What is on a map, what each thing means for the current task, and a two-letter code for it."""

from functools import cache
from itertools import product
from string import ascii_lowercase
from typing import NamedTuple

import numpy as np

from sattl.logic.syntax import Task
from sattl_envs.engine.snapshot import Snapshot
from sattl_envs.tasks.instruction import signed_names
from sattl_envs.worlds.world import FIRST_OBJECT, World

ROLES = ("reach", "avoid", "stay on", "other task", "")


class Entry(NamedTuple):
    name: str
    code: str
    role: str


def legend(snapshot: Snapshot) -> dict[int, Entry]:
    """By tile index, the current task's objects first."""
    world, objects = snapshot.world, snapshot.objects
    roles = dict.fromkeys(objects.values(), "other task")
    roles |= {objects[slot]: role for slot, role in roles_in(snapshot.task).items()}
    present = [world.objects[tile - FIRST_OBJECT] for tile in np.unique(snapshot.grid) if tile >= FIRST_OBJECT]
    entries = [Entry(name, _codes(world)[name], roles.get(name, "")) for name in dict.fromkeys([*roles, *present])]
    return {world.tile(entry.name): entry for entry in sorted(entries, key=lambda entry: ROLES.index(entry.role))}


def roles_in(task: Task | None) -> dict[str, str]:
    """What each of a task's atoms is for."""
    safety, goal = map(signed_names, task.children) if task else (set(), set())
    sides = (("stay on", safety, True), ("avoid", safety | goal, False), ("reach", goal, True))
    return {name: role for role, literals, wanted in sides for sign, name in literals if sign == wanted}


def headline(snapshot: Snapshot) -> str:
    return f"Task: {snapshot.instruction}" if snapshot.task else "Finished" if snapshot.finished else "Failed"


def status(snapshot: Snapshot) -> str:
    steps, completed, violations = (int(snapshot.episode[key]) for key in ("steps", "completed", "violations"))
    return f"step {steps}   tasks done {completed}   violations {violations}   return {snapshot.total_reward:+.2f}"


@cache
def _codes(world: World) -> dict[str, str]:
    codes: dict[str, str] = {}
    for name in world.objects:
        first, _, last = name.partition("_")
        options = (a + b for a, b in product(first + ascii_lowercase, last or name[1:]))
        codes[name] = next(code for code in options if code not in codes.values())
    return codes
