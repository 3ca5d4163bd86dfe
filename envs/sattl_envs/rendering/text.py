"""The `ansi` rendering."""

import math
import textwrap
from functools import cache
from itertools import product
from string import ascii_lowercase

import numpy as np

from sattl_envs.rendering.moments import Ground, Mark, Moment, Point, Region, Roles, Scene, roles_at

_CELLS = 25  # per side, for ground that is no grid


def draw_text(moment: Moment) -> str:
    """A moment as lines of text: the task, the counts, and any map with its legend."""
    lines = []
    if isinstance(scene := moment.scene, Scene):
        lines = _with_codes(scene, roles_at([moment])) if scene.ground.atoms else _with_initials(scene)
    return "\n".join([moment.headline, moment.status, *lines, ""])


def _with_codes(scene: Scene, roles: Roles) -> list[str]:
    """Two letters for each object, in capitals if it is in the formula."""
    ground, position, heading, _ = scene
    codes = {name: _codes(ground.atoms)[name].upper() if role else _codes(ground.atoms)[name] for name, role in roles}
    objects = {(x, y): name for name, x, y, _ in ground.marks}
    agent = "@" + ("@" if heading is None else ">^<v"[round(heading / (math.pi / 2)) % 4])
    signs = dict.fromkeys(ground.walls, "##") | {at: codes[name] for at, name in objects.items()} | {position: agent}
    return [
        *(" ".join(signs.get(centre, " .") for centre in row) for row in _centres(ground)),
        f"{agent} agent{f', on {objects[position]}' if position in objects else ''}   ## wall   . floor",
        *(f"{codes[name]} {name} ({role})" for name, role in roles if role),
        *textwrap.wrap("  ".join(f"{codes[name]}={name}" for name, role in roles if not role), 80),
    ]


def _with_initials(scene: Scene) -> list[str]:
    """Each cell has the initial of the smallest disc over its centre, or else that of its region."""
    ground = scene.ground
    things: list[Mark | Region] = [*sorted(ground.marks, key=lambda mark: mark.radius), *ground.regions]
    initials = {one.atom: one.atom.rpartition("_")[2][0] for one in things}
    centres = _centres(ground)
    nearest = min((centre for row in centres for centre in row), key=lambda centre: math.dist(centre, scene.position))

    def sign(centre: Point) -> str:
        return "@" if centre == nearest else next((initials[one.atom] for one in things if _covers(one, centre)), ".")

    load = f", with {' and '.join(scene.carried)}" if scene.carried else ""
    names = "".join(f"   {initial} {atom}" for atom, initial in initials.items() if initial != atom)
    return [*(" ".join(map(sign, row)) for row in centres), f"@ agent{load}{names}"]


def _centres(ground: Ground) -> list[list[Point]]:
    count = ground.cells or _CELLS
    along = ((np.arange(count) + 0.5) * (2 * ground.edge / count) - ground.edge).tolist()
    return [[(x, -y) for x in along] for y in along]


def _covers(thing: Mark | Region, point: Point) -> bool:
    if isinstance(thing, Mark):
        return math.dist(point, (thing.x, thing.y)) < thing.radius
    return thing.left <= point[0] <= thing.right and thing.bottom <= point[1] <= thing.top


@cache
def _codes(atoms: tuple[str, ...]) -> dict[str, str]:
    """Two letters for each atom, which no other has."""
    codes: dict[str, str] = {}
    for name in atoms:
        first, _, last = name.partition("_")
        options = (a + b for a, b in product(first + ascii_lowercase, last or name[1:]))
        codes[name] = next(code for code in options if code not in codes.values())
    return codes
