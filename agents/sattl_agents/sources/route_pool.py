"""The routes on which followers train in a simulated world. None is longer than the window, so nothing is hidden."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from sattl.episodes.runner import Runner, WorldStep
from sattl.episodes.scores import Scores
from sattl.episodes.seeds import Mask, Seed, next_words, seed_streams
from sattl.episodes.tasks import CompiledTask, Tasks
from sattl.logic.labels import Label
from sattl.machines.monitor import monitor_of
from sattl.routes.alphabet import Alphabet
from sattl.routes.generation import TRAINING_SEED, Generated
from sattl.routes.guide import Guide
from sattl.routes.machine import RouteMachine
from sattl.routes.roles import Role, Windows
from sattl_agents.sources.combinations import random_combinations
from sattl_agents.sources.curriculum import CANDIDATES, Curriculum

_POOL = 1 << 15
_FORMULAS = Generated(count=500, seed=TRAINING_SEED)
_MOST_STATES = 256  # of one formula, whose routes are trained on
_GOAL_WIDTHS = (1, 1, 1, 1, 1, 2, 2, 3)
_STAYING = 0.25  # the share of the shorter random routes that end in staying
_ODD = 0.03  # the share of tasks that break each rule of thumb below


class RouteRunner(Runner):
    """A runner in which each episode begins at the start of a random route of `machine`.

    Args:
        patience: time is up after this many steps in one task, since some that are drawn cannot be done.
        longest_stay: likewise, in a task of staying.
        curriculum: chooses among random routes. Without one, all are equally likely.
    """

    def __init__(
        self,
        machine: RouteMachine,
        count: int,
        patience: int | None,
        longest_stay: float = np.inf,
        curriculum: Curriculum | None = None,
    ) -> None:
        super().__init__(Tasks(machine, lambda _: CompiledTask(machine)), count)
        self._machine = machine
        self._curriculum = curriculum
        self._patience = patience or np.inf
        self._longest_stay = min(longest_stay, self._patience)
        self.current = [CompiledTask(machine)] * count
        self.monitors = [monitor_of(machine) for _ in range(count)]
        self._routes, self._done, self._waited = (np.zeros(count, np.int64) for _ in range(3))

    def begin(self, which: Mask, seed: Seed = None, chosen: Mapping[int, CompiledTask] | None = None) -> None:
        seed_streams(self._streams, seed, which)
        runs = np.flatnonzero(which)
        if self._curriculum:
            self._curriculum.miss(self.first_routes(runs[self.ended[runs]], 1)[:, 0])
        self._routes[runs] = self._draw_routes(runs)
        self._done[runs] = self._waited[runs] = 0
        self.ended[runs] = False
        self._place(runs)

    def step(
        self, labels: list[Label], step: WorldStep, playing: Mask | None = None, guesses: Sequence[int] | None = None
    ) -> Scores:
        playing = ~self.ended if playing is None else playing
        self._waited += playing
        is_goal = playing & (self._machine.roles_at(self._routes, self._done, step.labels) == Role.GOAL)
        if self._curriculum and is_goal.any():
            self._curriculum.reach(step.labels[is_goal])
        self._done += is_goal
        self._waited *= ~is_goal
        is_staying = self._machine.is_staying[self._routes, self._done]
        is_late = self._waited >= np.where(is_staying, self._longest_stay, self._patience)
        return super().step(labels, step._replace(truncated=step.truncated | is_late), playing)

    def first_routes(self, runs: NDArray[np.intp], window: int) -> Windows:
        return self._machine.windows_at(self._routes[runs], self._done[runs])

    def save(self) -> dict[str, NDArray]:
        arrays = {"draws": self._streams, "routes": self._routes, "done": self._done, "waited": self._waited}
        return arrays | ({"tallies": self._curriculum.tallies} if self._curriculum else {})

    def restore(self, arrays: Mapping[str, NDArray]) -> None:
        for name, array in self.save().items():
            array[...] = arrays[name]
        self._place(np.arange(self.count))

    def _draw_routes(self, runs: NDArray[np.intp]) -> NDArray[np.int64]:
        def draw() -> NDArray[np.int64]:
            return (next_words(self._streams, runs) >> 32).astype(np.int64)

        if not self._curriculum:
            return draw() % self._machine.routes
        routes = np.column_stack([draw() for _ in range(CANDIDATES)]) % self._machine.routes
        chosen = self._curriculum.choose(self._machine.source[routes], draw() / 2**32)
        return routes[np.arange(len(runs)), chosen]

    def _place(self, runs: NDArray[np.intp]) -> None:
        states = self._machine.states_at(self._routes[runs], self._done[runs])
        for run, state in zip(runs.tolist(), states.tolist(), strict=True):
            self.monitors[run].reset(state)


@lru_cache(maxsize=4)
def random_routes(
    alphabet: Alphabet, window: int, with_staying: bool = True, with_combinations: bool = False
) -> Windows:
    """A fixed pool [route, task, label] of roles, the same for every seed.

    Half is routes of random formulas, such as the critic must compare, and half is random sequences of tasks. With
    combinations, over half is sequences of those.
    """
    rng = np.random.default_rng(0)
    count = min(_POOL, (_POOL << 6) // len(alphabet.labels))
    routes = routes_of(map(alphabet.guide, _FORMULAS.over(alphabet)), window)
    of_formulas = rng.choice(routes, count)
    sequences = _random_sequences(rng, alphabet, window, count)
    if with_combinations:
        sequences = np.concatenate([sequences[: count // 4], random_combinations(rng, alphabet.holds, window, count)])
        of_formulas = of_formulas[: count // 2]
    if with_staying:
        _add_staying(rng, sequences)
    return np.concatenate([of_formulas, sequences])


def _random_sequences(rng: np.random.Generator, alphabet: Alphabet, window: int, count: int) -> Windows:
    """`count` routes of random tasks, of which every length up to `window` is equally likely."""
    holds = alphabet.holds
    tasks = []
    before = np.zeros((count, len(holds)), bool)
    for _ in range(window):
        tasks.append(_random_tasks(rng, holds, before))
        before = tasks[-1] == Role.GOAL
    sequences = np.stack(tasks, 1)
    sequences[np.arange(window) > rng.integers(window, size=(count, 1))] = Role.HARMLESS
    holding = rng.random(count) < _ODD / 3  # these have no goal, and last a whole episode
    sequences[holding, 1:] = Role.HARMLESS
    sequences[holding[:, None, None] & (sequences == Role.GOAL)] = Role.HARMLESS
    return sequences


def _add_staying(rng: np.random.Generator, sequences: Windows) -> None:
    """End some of the routes that have room for it with the task of keeping to the labels of their last goal."""
    lengths = (sequences == Role.GOAL).any(2).sum(1)
    routes = np.flatnonzero((lengths > 0) & (lengths < sequences.shape[1]) & (rng.random(len(lengths)) < _STAYING))
    is_kept = sequences[routes, lengths[routes] - 1] == Role.GOAL
    sequences[routes, lengths[routes]] = np.where(is_kept, Role.HARMLESS, Role.FORBIDDEN)


def routes_of(guides: Iterable[Guide], window: int) -> Windows:
    """The routes that an agent may be shown in following these formulas."""
    return np.concatenate(
        [
            guide.routes(state, window).tasks
            for guide in guides
            for state in guide.live_states[:: -(-len(guide.live_states) // _MOST_STATES)]
        ]
    )


def _random_tasks(rng: np.random.Generator, holds: NDArray[np.bool_], before: NDArray[np.bool_]) -> Windows:
    """A random task for each row of `before`, which marks the goals of the task before it.

    As a rule, those and the empty label are harmless. Half of the tasks name atoms, and so treat a label like those
    within it. The others name single labels. `holds` is [label, atom].
    """
    count = len(before)
    empty = holds.sum(1) == 0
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
