"""The sequences of tasks on which followers train. None is longer than the window, so nothing is hidden."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from sattl.following.alphabet import Alphabet
from sattl.following.guide import Guide
from sattl.following.routes import Role, Tasks
from sattl_envs.tasks.generated import TRAINING_SEED, Generated

_POOL = 1 << 15
_FORMULAS = Generated(count=500, seed=TRAINING_SEED)
_MOST_STATES = 256  # of one formula, whose routes are trained on
_GOAL_WIDTHS = (1, 1, 1, 1, 1, 2, 2, 3)
_ODD = 0.03  # the share of tasks that break each rule of thumb below


@lru_cache(maxsize=4)
def random_sequences(alphabet: Alphabet, window: int) -> Tasks:
    """A fixed pool, the same for every seed. Half is routes of random formulas, such as the critic must compare."""
    rng, count = np.random.default_rng(0), min(_POOL, (_POOL << 6) // len(alphabet.labels))
    routes = sequences_of(map(alphabet.guide, _FORMULAS.over(alphabet)), window)
    return np.concatenate([rng.choice(routes, count), _random_sequences(rng, alphabet, window, count)])


def _random_sequences(rng: np.random.Generator, alphabet: Alphabet, window: int, count: int) -> Tasks:
    """Every length is equally likely."""
    holds = np.array([[atom in label for atom in alphabet.atoms] for label in alphabet.labels])
    tasks, before = [], np.zeros((count, len(holds)), bool)
    for _ in range(window):
        tasks.append(_random_tasks(rng, holds, before))
        before = tasks[-1] == Role.GOAL
    sequences = np.stack(tasks, 1)
    sequences[np.arange(window) > rng.integers(window, size=(count, 1))] = Role.HARMLESS
    holding = rng.random(count) < _ODD / 3  # these have no goal, and last a whole episode
    sequences[holding, 1:] = Role.HARMLESS
    sequences[holding[:, None, None] & (sequences == Role.GOAL)] = Role.HARMLESS
    return sequences


def sequences_of(guides: Iterable[Guide], window: int) -> Tasks:
    """The routes that an agent may be shown in following these formulas."""
    return np.concatenate(
        [
            guide.routes(state, window).tasks
            for guide in guides
            for state in guide.live_states[:: -(-len(guide.live_states) // _MOST_STATES)]
        ]
    )


def _random_tasks(rng: np.random.Generator, holds: NDArray[np.bool_], before: NDArray[np.bool_]) -> Tasks:
    """As a rule, the empty label and the goal before are harmless.

    Half of the tasks name atoms, and so treat a label like those within it. The others name single labels.
    """
    count, empty = len(before), holds.sum(1) == 0
    within = (holds[:, None] <= holds).all(2) & ~empty[:, None]  # [label, larger label]
    by_atoms = rng.random((count, 1)) < 0.5

    def rarely() -> NDArray[np.bool_]:
        return rng.random((count, 1)) < _ODD

    def widened(chosen: NDArray[np.bool_]) -> NDArray[np.bool_]:
        return chosen | (by_atoms & (chosen.astype(np.float32) @ within.astype(np.float32) > 0))

    order = rng.random(before.shape) + (before & ~rarely()) + 2 * (empty & ~rarely())
    widths = np.minimum(rng.choice(_GOAL_WIDTHS, (count, 1)), max((~empty).sum() // 2, 1))
    goals = widened(order.argsort(1).argsort(1) < widths)
    forbidden = widened(rng.random(before.shape) < rng.uniform(-0.15, 0.6, (count, 1)))
    forbidden = np.where(empty, rarely(), np.where(before, rarely(), forbidden))
    return np.select([goals, forbidden], [Role.GOAL, Role.FORBIDDEN], Role.HARMLESS).astype(np.uint8)
