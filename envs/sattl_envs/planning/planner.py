"""The best that an episode can do from here, by a search of the product of its map and its machine."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sattl.routes.guide import Guide
from sattl_envs.planning.search import Objective

_LAST_RESORT = 1e9  # what failing on purpose costs a plan
_LONGEST_CHAIN = 128  # of rewards, up to which a bound on the return is sought


class PoseGraph(NamedTuple):
    """The moves of one episode's map."""

    start: int
    moves: NDArray[np.intp]  # [pose, action]: the next pose
    labels: NDArray[np.uint8]  # per pose, the number of the label that holds there


class Product(NamedTuple):
    """An episode from some moment on. The labels of `poses` are those of `guide`."""

    poses: PoseGraph
    guide: Guide
    row: int  # of the guide's table: the machine's state
    steps_left: int


class Plan(NamedTuple):
    """Actions to the end of an episode, and what they come to. Where the task has guesses, the actions take them."""

    total_reward: float
    actions: list[int]
    finished: bool
    violations: int
    accepting: int = 0  # steps


def best_plan(product: Product) -> Plan:
    """The plan with the best return, for any rewards. It never fails on purpose, though that may cost less."""
    return _replay(product, _search(product, _best_return(product.guide)) or [])


def shortest_plan(product: Product) -> Plan:
    """The fewest steps that finish without a violation or, if none do, the best plan.

    Under a task that never ends, it is the most accepting steps without a violation.
    """
    actions = _search(product, _fewest_steps(product.guide))
    return best_plan(product) if actions is None else _replay(product, actions)


def is_solvable(product: Product) -> bool:
    """Whether the episode can still be finished without a violation or, if its task never ends, accept without one."""
    actions = _search(product, _fewest_steps(product.guide))
    return actions is not None and (not product.guide.table.is_infinite or _replay(product, actions).accepting > 0)


def _search(product: Product, objective: Objective) -> list[int] | None:
    start, moves, labels = product.poses
    return objective.best_path(moves, labels, start, product.row, product.steps_left)


@lru_cache(maxsize=1024)
def _best_return(guide: Guide) -> Objective:
    """Every step gains its reward, but a violation that fails the run is the last resort."""
    table = guide.table
    gains = table.reward - _LAST_RESORT * (table.violation & table.failed)
    return _objective(guide, gains, _most_to_gain(guide), may_revisit=True)


@lru_cache(maxsize=1024)
def _fewest_steps(guide: Guide) -> Objective:
    """Every step costs 1. Only where a time-out can finish the task is a pose worth coming back to."""
    table = guide.table
    is_barred = table.violation | table.failed
    if table.is_infinite:
        gains = np.where(is_barred, -np.inf, table.accepting)
        return _objective(guide, gains, np.full(len(table.states), np.inf), may_revisit=True)
    is_barred[:, 1] |= ~table.finished[:, 1]
    may_revisit = bool((table.finished[:, 1] & ~table.finished[:, 0]).any())
    return _objective(guide, np.where(is_barred, -np.inf, -1.0), np.full(len(table.states), -1.0), may_revisit)


def _objective(guide: Guide, gains: NDArray, ceilings: NDArray, may_revisit: bool) -> Objective:
    table = guide.table
    edges = (table.successor, gains, table.finished | table.failed)
    successors, gains, stops = (np.ascontiguousarray(array[:, :2, guide.columns]) for array in edges)
    jumps = np.column_stack([np.arange(len(table.states), dtype=np.int32), table.jumps])
    return Objective(successors, gains, stops, jumps, ceilings, may_revisit)


def _most_to_gain(guide: Guide) -> NDArray[np.float64]:
    """Per row, a bound on the return that is still to come. It is infinite if a cycle pays."""
    gains = guide.table.reward.clip(0)
    bounds = np.zeros(len(gains))
    for _ in range(_LONGEST_CHAIN):
        raised = (gains + bounds[guide.table.successor]).max(axis=(1, 2))
        if np.array_equal(raised, bounds):
            return bounds
        bounds = raised
    return np.full(len(gains), np.inf)


def _replay(product: Product, actions: list[int]) -> Plan:
    """What some actions come to, by the guide's table."""
    table = product.guide.table
    pose = product.poses.start
    row = product.row
    total = 0.0
    violations = accepting = 0
    for taken, action in enumerate(actions, 1):
        guess, move = divmod(action, product.poses.moves.shape[1])
        row = table.jumps.item(row, guess - 1) if guess else row
        pose = product.poses.moves.item(pose, move)
        edge = row, int(taken == product.steps_left), product.guide.columns.item(product.poses.labels.item(pose))
        total += table.reward.item(edge)
        violations += table.violation.item(edge)
        accepting += table.accepting.item(edge)
        row = table.successor.item(edge)
    return Plan(total, actions, table.is_finished(row), violations, accepting)
