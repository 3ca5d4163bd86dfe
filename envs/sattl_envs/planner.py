"""The best that any episode can do from here: the yardstick for every evaluation."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sattl_envs.engine.snapshot import Snapshot
from sattl_envs.tasks.shape import Outcome, payments


class Plan(NamedTuple):
    total_reward: float
    actions: list[int]
    finished: bool
    violations: int


def best_plan(snapshot: Snapshot) -> Plan:
    """Search over pose and automaton state, one time step after another, up to the horizon.

    It is exact for any rewards: a node is dropped only if even the most hopeful rest of the episode
    could not beat the best whole episode found so far.
    """
    shape, episode, rewards = snapshot.shape, snapshot.episode, snapshot.rewards
    if episode["ended"]:
        return Plan(0.0, [], shape.instructions[episode["state"]] is None, 0)
    moves = _moves(snapshot.size, snapshot.world.turns)
    letters = episode["letter_of"][snapshot.grid.ravel()][moves // 4]  # read after each pose and action
    pay = np.array(payments(rewards))
    hope = max(pay[Outcome.GOAL], pay[Outcome.FINISH], 0) * shape.goals_left

    row, column = snapshot.position
    poses = np.array([4 * (row * snapshot.size + column) + snapshot.heading])
    states, returns = np.array([episode["state"]]), np.zeros(1)
    layers: list[tuple[NDArray[np.intp], NDArray[np.uint8]]] = []  # the edges kept, and every edge's outcome
    best, best_edge, best_length = -np.inf, 0, 0
    for left in reversed(range(episode["horizon"] - episode["steps"])):
        index = (states[:, None], int(left == 0), letters[poses])
        outcomes = shape.outcomes[index].ravel()
        poses, states = moves[poses].ravel(), shape.successors[index].ravel()
        returns = returns.repeat(moves.shape[1]) + pay[outcomes]
        over = (outcomes == Outcome.FINISH.value) | (left == 0)
        edge = int(np.where(over, returns, -np.inf).argmax())
        if over[edge] and returns[edge] > best:
            best, best_edge, best_length = returns[edge], edge, len(layers) + 1
        ceiling = returns + hope[states] + left * max(rewards.step, rewards.violation, 0)
        hopeful = np.flatnonzero(~over & (ceiling > best))
        hopeful = hopeful[np.argsort(-returns[hopeful], kind="stable")]
        kept = hopeful[np.unique(states[hopeful] * len(moves) + poses[hopeful], return_index=True)[1]]
        layers.append((kept, outcomes))
        poses, states, returns = poses[kept], states[kept], returns[kept]
        if not len(kept):
            break

    actions, history, edge = [], [], best_edge
    for depth in reversed(range(best_length)):
        parent, action = divmod(edge, moves.shape[1])
        actions.append(action)
        history.append(int(layers[depth][1][edge]))
        edge = int(layers[depth - 1][0][parent]) if depth else 0
    return Plan(float(best), actions[::-1], history[0] == Outcome.FINISH, history.count(Outcome.VIOLATION))


@cache
def _moves(size: int, turns: bool) -> NDArray[np.intp]:
    """[pose, action] to pose, where a pose is 4 * cell + heading."""
    row, column, heading = np.unravel_index(np.arange(size * size * 4), (size, size, 4))

    def go(direction: NDArray[np.intp] | int) -> NDArray[np.intp]:
        down, right = np.array([(-1, 0), (0, 1), (1, 0), (0, -1)])[direction].T
        return 4 * ((row + down).clip(1, size - 2) * size + (column + right).clip(1, size - 2)) + heading

    here = 4 * (row * size + column)
    options = [here + (heading - 1) % 4, here + (heading + 1) % 4, go(heading)] if turns else map(go, range(4))
    return np.stack(list(options), axis=1)
