"""What is on a map, what each thing means for the current task, and a two-letter code for it."""

from functools import cache
from itertools import product
from string import ascii_lowercase
from typing import NamedTuple

import numpy as np

from sattl_envs.engine.snapshot import Snapshot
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
    if shown := snapshot.shape.instructions[snapshot.episode["state"]]:
        for role, slots in (
            ("stay on", shown.safety.names(True)),
            ("avoid", shown.safety.names(False) + shown.goal.names(False)),
            ("reach", shown.goal.names(True)),
        ):
            roles |= {objects[slot]: role for slot in slots}
    present = [world.objects[tile - FIRST_OBJECT] for tile in np.unique(snapshot.grid) if tile >= FIRST_OBJECT]
    entries = [Entry(name, _codes(world)[name], roles.get(name, "")) for name in dict.fromkeys([*roles, *present])]
    return {world.tile(entry.name): entry for entry in sorted(entries, key=lambda entry: ROLES.index(entry.role))}


def headline(snapshot: Snapshot) -> str:
    return f"Task: {snapshot.instruction}" if snapshot.instruction else "Finished"


def status(snapshot: Snapshot) -> str:
    steps, completed, violations = (int(snapshot.episode[key]) for key in ("steps", "completed", "violations"))
    pay = snapshot.rewards
    total = completed * pay.goal + violations * pay.violation + (steps - completed - violations) * pay.step
    return f"step {steps}   tasks done {completed}   violations {violations}   return {total:+.2f}"


@cache
def _codes(world: World) -> dict[str, str]:
    codes: dict[str, str] = {}
    for name in world.objects:
        first, _, last = name.partition("_")
        options = (a + b for a, b in product(first + ascii_lowercase, last or name[1:]))
        codes[name] = next(code for code in options if code not in codes.values())
    return codes
