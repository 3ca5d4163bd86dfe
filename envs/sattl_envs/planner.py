"""The best that any episode can do from here: the yardstick for every evaluation."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sattl_envs.engine.board import Outcome
from sattl_envs.engine.geometry import moves_on
from sattl_envs.engine.snapshot import Snapshot
from sattl_envs.shortest import Graph, retrace, shortest_route
from sattl_envs.tasks.shape import payments

_LAST_RESORT = 1e9


class Plan(NamedTuple):
    total_reward: float
    actions: list[int]
    finished: bool
    violations: int


def best_plan(snapshot: Snapshot) -> Plan:
    """Search over pose and automaton state, one time step after another, up to the horizon.

    It is exact for any rewards: a node is dropped only if even the most hopeful rest of the episode
    could not beat the best whole episode found so far. It never fails on purpose, though that may cost less.
    """
    shape, episode, rewards = snapshot.shape, snapshot.episode, snapshot.rewards
    if episode["ended"]:
        return Plan(0.0, [], snapshot.finished, 0)
    start, moves, letters = _graph(snapshot)
    pay = np.array(payments(rewards))
    hope = max(pay[Outcome.GOAL], pay[Outcome.FINISH], 0) * shape.goals_left
    pay[Outcome.FAIL] -= _LAST_RESORT

    poses, states, returns = np.array([start]), np.array([episode["state"]]), np.zeros(1)
    layers: list[NDArray[np.intp]] = []  # per step, the edges that were kept
    best, best_edge, best_depth = -np.inf, 0, 0
    for left in reversed(range(episode["horizon"] - episode["steps"])):
        index = (states[:, None], int(left == 0), letters[poses])
        outcomes = shape.outcomes[index].ravel()
        poses, states = moves[poses].ravel(), shape.successors[index].ravel()
        returns = returns.repeat(moves.shape[1]) + pay[outcomes]
        over = (outcomes == Outcome.FINISH.value) | (outcomes == Outcome.FAIL.value) | (left == 0)
        edge = int(np.where(over, returns, -np.inf).argmax())
        if over[edge] and returns[edge] > best:
            best, best_edge, best_depth = returns[edge], edge, len(layers)
        ceiling = returns + hope[states] + left * max(rewards.step, rewards.violation, 0)
        hopeful = np.flatnonzero(~over & (ceiling > best))
        hopeful = hopeful[np.argsort(-returns[hopeful], kind="stable")]
        kept = hopeful[np.unique(states[hopeful] * len(moves) + poses[hopeful], return_index=True)[1]]
        layers.append(kept)
        poses, states, returns = poses[kept], states[kept], returns[kept]
        if not len(kept):
            break
    return _replay(snapshot, retrace(layers[:best_depth], best_edge, moves.shape[1]))


def shortest_plan(snapshot: Snapshot) -> Plan:
    """The fewest steps that finish without a violation or, if none do, the best plan."""
    episode = snapshot.episode
    left = 0 if episode["ended"] else episode["horizon"] - episode["steps"]
    actions = shortest_route(_graph(snapshot), snapshot.shape.guide, episode["state"], left)
    return best_plan(snapshot) if actions is None else _replay(snapshot, actions)


def _replay(snapshot: Snapshot, actions: list[int]) -> Plan:
    shape, episode, pay = snapshot.shape, snapshot.episode, payments(snapshot.rewards)
    (pose, moves, letters), state, outcomes = _graph(snapshot), episode["state"], []
    for steps, action in enumerate(actions, episode["steps"] + 1):
        index = state, int(steps == episode["horizon"]), letters[pose, action]
        pose, state = moves[pose, action], shape.successors[index]
        outcomes.append(int(shape.outcomes[index]))
    violations = outcomes.count(Outcome.VIOLATION) + outcomes.count(Outcome.FAIL)
    return Plan(sum(pay[outcome] for outcome in outcomes), actions, outcomes[-1] == Outcome.FINISH, violations)


def _graph(snapshot: Snapshot) -> Graph:
    episode, moves = snapshot.episode, moves_on(snapshot.padded_grid, snapshot.size, snapshot.world.turns)
    letters = episode["letter_of"][snapshot.padded_grid][moves >> 2]
    return Graph(4 * int(episode["cell"]) + snapshot.heading, moves, letters)
