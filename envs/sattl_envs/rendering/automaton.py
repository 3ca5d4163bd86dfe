"""The formula's automaton over the world's labels, top to bottom by the tasks that are left."""

from collections.abc import Sequence
from typing import NamedTuple

from sattl.display.automaton import draw_automaton
from sattl.display.canvas import FAINT, Canvas
from sattl.display.drawing import Arrow, Drawing, State
from sattl.display.notebook import MOST_STATES
from sattl.logic.conditions import separating
from sattl.logic.labels import Label
from sattl.routes.guide import Guide
from sattl.routes.moves import DEAD, DONE
from sattl_envs.rendering.moments import Moment


class Diagram(NamedTuple):
    """What to draw of an automaton at one step. Its nodes are those of the guide's `moves`."""

    guide: Guide
    names: tuple[tuple[str, str], ...]  # as in `Progress`
    nodes: tuple[int, ...]  # those to draw, the start first. Of a large automaton, only the episode's own.
    taken: frozenset[tuple[int, int]]  # the edges so far
    lit: int  # the current node or, if the run can no longer finish, its last
    failed: bool


def diagrams_of(episode: Sequence[Moment]) -> list[Diagram | None]:
    """The diagram at each step of an episode, or None if that has no task.

    The nodes depend on the whole episode, so that they stay put from frame to frame.
    """
    progresses = [moment.progress for moment in episode if moment.progress]
    if len(progresses) < len(episode):
        return [None] * len(episode)
    guide = progresses[-1].guide  # on a user's environment, the last has every label that occurred
    way = [guide.nodes[one.guide.table.states[one.row]] for one in progresses]
    every = _every_node(guide)
    nodes = tuple(dict.fromkeys(node for node in (every if len(every) <= MOST_STATES else []) + way if node != DEAD))
    diagrams: list[Diagram | None] = []
    taken: frozenset[tuple[int, int]] = frozenset()
    lit = None
    for node in way:
        if node not in (DEAD, lit):
            taken |= set() if lit is None else {(lit, node)}
            lit = node
        diagrams.append(None if lit is None else Diagram(guide, progresses[0].names, nodes, taken, lit, node == DEAD))
    return diagrams


def draw_diagram(canvas: Canvas, diagram: Diagram, x: float, y: float, width: float, height: float) -> None:
    """Draw a diagram in a box of the canvas, under its title."""
    total = len(_every_node(diagram.guide))
    shown = f": {len(diagram.nodes)} of its {total:,} states" if len(diagram.nodes) < total else ""
    canvas.write(x, y + 8, f"Automaton{shown}", 13, FAINT)
    draw_automaton(canvas, _drawing(diagram), x, y + 50, width, height - 50)


def _drawing(diagram: Diagram) -> Drawing:
    """A state's number is its node's place in the diagram. A step that changes nothing has no arrow."""
    moves = diagram.guide.moves
    numbers = {node: number for number, node in enumerate(diagram.nodes)}
    states = []
    arrows = []
    for node, number in numbers.items():
        states.append(
            State(
                number,
                shape="doublecircle" if node == DONE else "circle",
                mark="" if node != diagram.lit else "failed" if diagram.failed else "current",
                warning=_guard(diagram, node, DEAD) if DEAD in moves.target[node] else "",
                layer=-int(moves.distance[node]),
            )
        )
        waits = moves.lasting[node].any() and not diagram.guide.table.is_infinite
        targets = {*moves.first_lap[moves.target[node]].tolist(), *moves.jumps[node].tolist(), DONE if waits else node}
        arrows += [
            Arrow(number, numbers[target], _guard(diagram, node, target), is_taken=(node, target) in diagram.taken)
            for target in sorted(targets & numbers.keys() - {node})
        ]
    return Drawing(states, arrows)


def _every_node(guide: Guide) -> list[int]:
    """Those in which a clean run can be. Most tasks that never end have none for a finished run."""
    ending = [DONE] if DONE in guide.moves.node_of or not guide.table.is_infinite else []
    return list(dict.fromkeys([*map(guide.nodes.__getitem__, guide.live_states), *ending]))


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
