"""The formula's automaton over the world's labels, top to bottom by the tasks that are left."""

import textwrap
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from matplotlib.patches import Circle, FancyArrowPatch
from matplotlib.transforms import Bbox
from numpy.typing import NDArray

from sattl.logic.labels import Label
from sattl.routes.guide import Guide
from sattl.routes.moves import DEAD, DONE
from sattl.routes.roles import separating
from sattl_envs.rendering.canvas import FAINT, INK, LETTER_WIDTH, LIT, PAPER, POINTS, ROLE_COLOURS, Canvas
from sattl_envs.rendering.moments import Moment

_MOST_NODES = 12  # of a larger automaton, only the episode's own are drawn


class Diagram(NamedTuple):
    """What to draw of an automaton at one step. Its nodes are those of the guide's `moves`."""

    guide: Guide
    names: tuple[tuple[str, str], ...]  # as in `Progress`
    nodes: tuple[int, ...]  # those to draw, the start first
    taken: frozenset[tuple[int, int]]  # the edges so far
    lit: int  # the current node or, if the run can no longer finish, its last
    failed: bool


def diagram_at(episode: Sequence[Moment], step: int) -> Diagram | None:
    """The diagram at one step of an episode, or None if that has no task.

    The nodes depend on the whole episode, so that they stay put from frame to frame.
    """
    progresses = [moment.progress for moment in episode if moment.progress]
    if len(progresses) < len(episode):
        return None
    guide = progresses[-1].guide  # on a user's environment, the last has every label that occurred
    way = [guide.nodes[one.guide.table.states[one.row]] for one in progresses]
    every = _every_node(guide)
    nodes = tuple(dict.fromkeys(node for node in (every if len(every) <= _MOST_NODES else []) + way if node != DEAD))
    alive = [node for node in way[: step + 1] if node != DEAD]
    taken = frozenset(pairwise(alive))
    return Diagram(guide, progresses[0].names, nodes, taken, alive[-1], way[step] == DEAD) if alive else None


def draw_automaton(canvas: Canvas, diagram: Diagram, x: float, y: float, width: float, height: float) -> None:
    """Draw a diagram in a box of the canvas.

    A step that changes nothing has no arrow. What is a violation in a state stands beside it, in red.
    """
    moves = diagram.guide.moves
    total = len(_every_node(diagram.guide))
    shown = f": {len(diagram.nodes)} of its {total:,} states" if len(diagram.nodes) < total else ""
    canvas.write(x, y + 8, f"Automaton{shown}", 13, FAINT)
    places, gap = _lay_out(diagram, x, y + 50, width, height - 50)
    radius = min(17, gap / 4)
    size = float(np.clip(gap / 6, 8, 13))
    crowd = [Bbox([place - radius, place + radius]) for place in places.values()]
    curves = {}
    for node, place in places.items():
        waits = moves.lasting[node].any() and not diagram.guide.table.is_infinite
        targets = {*moves.first_lap[moves.target[node]].tolist(), *moves.jumps[node].tolist(), DONE if waits else node}
        for target in sorted(targets & places.keys() - {node}):
            bend = 0 if moves.distance[node] - moves.distance[target] == 1 else 0.35
            taken = (node, target) in diagram.taken
            curves[node, target] = _draw_arrow(canvas, place, places[target], bend, radius, taken)
    start = places[diagram.nodes[0]]
    _draw_arrow(canvas, start - (0, 2 * radius + 14), start, 0, radius, True)
    for edge, points in curves.items():
        _draw_label(canvas, _guard(diagram, *edge), size, points, crowd)
    for number, (node, place) in enumerate(places.items()):
        fill = PAPER if node != diagram.lit else ROLE_COLOURS["avoid"] if diagram.failed else LIT
        for ring in [radius, 0.8 * radius] if node == DONE else [radius]:
            canvas.add(Circle(tuple(place), ring, fc=fill, ec=INK, lw=1.3 * POINTS))
        canvas.write(place[0], place[1], str(number), 0.8 * radius, ha="center")
        if DEAD in moves.target[node]:
            room = min(gap - 2 * radius, x + width - place[0] - radius + 8) / (LETTER_WIDTH * 0.9 * size)
            warning = "\n".join(_wrap(f"✖\N{NO-BREAK SPACE}{_guard(diagram, node, DEAD)}", int(room)))
            canvas.write(place[0] + radius + 4, place[1], warning, 0.9 * size, ROLE_COLOURS["avoid"])


def _every_node(guide: Guide) -> list[int]:
    """Those in which a clean run can be. Most tasks that never end have none for a finished run."""
    ending = [DONE] if DONE in guide.moves.node_of or not guide.table.is_infinite else []
    return list(dict.fromkeys([*map(guide.nodes.__getitem__, guide.live_states), *ending]))


def _lay_out(diagram: Diagram, x: float, y: float, width: float, height: float) -> tuple[dict[int, NDArray], float]:
    """Each node's centre, and the least room between two."""
    distance = diagram.guide.moves.distance
    levels = sorted({distance[node] for node in diagram.nodes}, reverse=True)
    layers = [[node for node in diagram.nodes if distance[node] == level] for level in levels]
    drop = min(150, height / (len(layers) - 0.5))
    places = {
        node: np.array([x - 30 + (width + 20) * (index + 0.5) / len(layer), y + drop * (depth + 0.15)])
        for depth, layer in enumerate(layers)
        for index, node in enumerate(layer)
    }
    return {node: places[node] for node in diagram.nodes}, min(1.4 * drop, width / max(map(len, layers)))


def _draw_arrow(canvas: Canvas, start: NDArray, end: NDArray, bend: float, radius: float, taken: bool) -> NDArray:
    """Draw an edge, and return the places along it where its label could go, the best first."""
    shrink = radius * POINTS
    colour = INK if taken else FAINT
    width = (2 if taken else 1) * POINTS
    style: dict[str, Any] = {"arrowstyle": "-|>", "connectionstyle": f"arc3,rad={bend}", "mutation_scale": 11}
    canvas.add(
        FancyArrowPatch(tuple(start), tuple(end), shrinkA=shrink, shrinkB=shrink, color=colour, lw=width, **style)
    )
    control = (start + end) / 2 + bend * (end - start)[::-1] * (-1, 1)
    along = np.array([0.5, 0.42, 0.58, 0.33, 0.67])[:, None]
    return (1 - along) ** 2 * start + 2 * along * (1 - along) * control + along**2 * end


def _draw_label(canvas: Canvas, text: str, size: float, points: NDArray, crowd: list[Bbox]) -> None:
    """Write a label on or beside its arrow, where it covers the least of the `crowd`, which it then joins."""
    lines = _wrap(text, 16)
    half = np.array([LETTER_WIDTH * max(map(len, lines)) + 1.5, 1.2 * len(lines)]) * size / 2
    centres = [point + half * (side, 0) for side in (0, -1, 1) for point in points]

    def covered(box: Bbox) -> float:
        return sum(common.width * common.height for other in crowd if (common := Bbox.intersection(box, other)))

    crowd.append(min((Bbox([centre - half, centre + half]) for centre in centres), key=covered))
    x, y = crowd[-1].min + half
    canvas.write(x, y, "\n".join(lines), size, ha="center", bbox={"fc": PAPER, "ec": "none", "pad": 0.5})


def _wrap(text: str, letters: int) -> list[str]:
    return textwrap.wrap(text, max(letters, 6), max_lines=3, placeholder=" …", break_long_words=False)


def _guard(diagram: Diagram, node: int, target: int) -> str:
    """The condition under which one node leads to another, as text."""
    guide = diagram.guide
    names = dict(diagram.names)
    targets = guide.moves.first_lap[guide.moves.target[node]]
    if target not in targets:
        return "jump" if target in guide.moves.jumps[node] else "time is up"
    sides: dict[bool, set[Label]] = {True: set(), False: set()}
    for label, successor in zip(guide.labels, targets[guide.columns].tolist(), strict=True):
        sides[successor == target].add(frozenset(names.get(atom, atom) for atom in label & set(guide.machine.atoms)))
    return str(separating(*(sorted(labels, key=sorted) for labels in sides.values())))
