"""Random tasks for a world whose atoms combine: their goals and hazards are Boolean combinations of the atoms."""

import numpy as np
from numpy.typing import NDArray

from sattl.routes.roles import Role, Windows

Sets = NDArray[np.bool_]  # [task, label] or [task, atom]

_MOST_HAZARDS = 3  # conjunctions, in one task
_KEEPING = 0.35  # the share of tasks that must keep to atoms that hold at both of their ends
_RARELY = 0.2  # the share that break each rule of thumb below


def random_combinations(rng: np.random.Generator, holds: Sets, window: int, count: int) -> Windows:
    """`count` routes of up to `window` tasks. `holds` is [label, atom].

    Each task is made for a way from one label to another, which half of the time is among those most like it. So a
    route can pick a thing up, take it somewhere and put it down.
    """
    distances = (holds[:, None] != holds).sum(2)
    here = np.zeros(count, np.intp)
    tasks = []
    for _ in range(window):
        is_near = rng.random((count, 1)) < 0.5
        order = rng.random((count, len(holds))) + is_near * distances[here]
        there = np.where(distances[here] > 0, order, np.inf).argmin(1)
        roles = [_random_goals(rng, holds, here, there), _random_hazards(rng, holds, here, there)]
        tasks.append(np.select(roles, [Role.GOAL, Role.FORBIDDEN], Role.HARMLESS).astype(np.uint8))
        here = there
    routes = np.stack(tasks, 1)
    routes[np.arange(window) > rng.integers(window + 1, size=(count, 1))] = Role.HARMLESS
    return routes


def _random_goals(rng: np.random.Generator, holds: Sets, here: NDArray[np.intp], there: NDArray[np.intp]) -> Sets:
    """A conjunction that the label `there` satisfies and `here` does not. Rarely, any other will do as well."""
    count = len(here)
    changed = holds[here] != holds[there]
    named = rng.random(changed.shape) < np.select([holds[there], changed], [0.7, 0.5], 0.1)
    named[np.arange(count), (changed * (1 + rng.random(changed.shape))).argmax(1)] = True
    others = _without(_random_conjunctions(rng, holds, count), here) & (rng.random((count, 1)) < _RARELY)
    return _satisfying(holds, named, holds[there]) | others


def _random_hazards(rng: np.random.Generator, holds: Sets, here: NDArray[np.intp], there: NDArray[np.intp]) -> Sets:
    """As a rule, some conjunctions that neither label satisfies; and at times the loss of an atom that both have."""
    count = len(here)
    hazards = np.zeros((count, len(holds)), bool)
    for _ in range(_MOST_HAZARDS):
        hazard = _without(_random_conjunctions(rng, holds, count), here)
        hazards |= np.where(rng.random((count, 1)) < _RARELY, hazard, _without(hazard, there))
    hazards &= rng.random((count, 1)) > _RARELY
    kept = holds[here] & holds[there] & (rng.random((count, 1)) < _KEEPING)
    return hazards | ~_satisfying(holds, kept, kept)


def _random_conjunctions(rng: np.random.Generator, holds: Sets, count: int) -> Sets:
    """The labels that satisfy each. It has one atom or two, each negated or not."""
    shape = (count, holds.shape[1])
    named = rng.random(shape).argsort(1) < rng.choice((1, 1, 2), (count, 1))
    return _satisfying(holds, named, rng.random(shape) < 0.5)


def _satisfying(holds: Sets, named: Sets, signs: Sets) -> Sets:
    """For each conjunction, the labels that have each `named` atom exactly if its sign is true."""
    return ~((named & signs) @ ~holds.T | (named & ~signs) @ holds.T)


def _without(sets: Sets, labels: NDArray[np.intp]) -> Sets:
    """The sets of labels, each emptied if it has its row's label."""
    return sets & ~sets[np.arange(len(sets)), labels][:, None]
