"""The shortest way to finish a formula without a violation, in a world whose moves can be listed."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sattl.following.guide import Guide
from sattl.following.moves import DEAD, DONE


class Graph(NamedTuple):
    """One episode's moves. The arrays are [pose, action]."""

    start: int
    moves: NDArray[np.intp]  # the next pose
    labels: NDArray[np.integer]  # the number of the label read there


def shortest_route(graph: Graph, guide: Guide, row: int, steps_left: int) -> list[int] | None:
    """The actions, or None if there is no way in time. `row` is the run's state, in the guide's table.

    It searches breadth first. Where holding out can finish the run, a pose may be worth coming back to.
    """
    moves, columns = guide.moves, guide.columns[graph.labels]
    poses, nodes = np.array([graph.start]), moves.node_of[[row]]
    seen = np.zeros(len(moves.target) * len(graph.moves), bool)
    layers: list[NDArray[np.intp]] = []  # per step, the edges that were kept
    for left in reversed(range(steps_left)):
        taken = nodes[:, None], columns[poses]
        poses, nodes = graph.moves[poses].ravel(), moves.target[taken].ravel()
        finishing = (nodes == DONE) | (moves.lasting[taken].ravel() & (left == 0))
        if finishing.any():
            return retrace(layers, int(finishing.argmax()), graph.moves.shape[1])
        keys, kept = np.unique(nodes * len(graph.moves) + poses, return_index=True)
        kept = kept[~seen[keys] & (nodes[kept] != DEAD)]
        seen[keys] = not moves.lasting.any()
        if not len(kept):
            break
        layers.append(kept)
        poses, nodes = poses[kept], nodes[kept]
    return None


def retrace(layers: list[NDArray[np.intp]], edge: int, choices: int) -> list[int]:
    """The actions that end in `edge`. An edge's number is its parent's place in the layer before, then its action."""
    actions = [edge % choices]
    for kept in reversed(layers):
        edge = int(kept[edge // choices])
        actions.append(edge % choices)
    return actions[::-1]
