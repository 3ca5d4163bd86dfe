"""The product of a machine and a world: the one place where an episode is scored."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sattl.episodes.loop import begin_runs, describe_runs, has_progressed, step_runs
from sattl.episodes.reward_checks import DeathWatch
from sattl.episodes.scores import Scores
from sattl.episodes.seeds import Mask, Seed, next_words, seed_streams, unseeded_streams
from sattl.episodes.tasks import CompiledTask, Tasks, describe
from sattl.logic.labels import Label
from sattl.machines.monitor import Monitor
from sattl.machines.steps import Step
from sattl.routes.roles import Routes, Windows

_FIRST = np.zeros(1, np.intp)


class WorldStep(NamedTuple):
    """What a world reports of one step in each of its environments."""

    labels: NDArray[np.int64]  # numbers, in the world's list of labels
    terminated: Mask
    truncated: Mask
    rewards: NDArray[np.float64] | None = None  # the world's own, if they are to be added to the task's
    infos: Sequence[Any] | None = None  # per environment, what a reward machine's functions read


class Runner:
    """Gives each episode of a batch its task, and scores the world's steps by that task's machine.

    It steps no world itself. Whoever does, be that a wrapper, a `Batch` or a follower's user, hands it each step.
    An episode ends when the world says so, or when its task is finished or has failed. It then stands still until it
    begins again. An accepting step ends it too, with the machine's `stop_chance`.

    Args:
        tasks: what each episode draws from. With None, nothing is paid, and only the world ends an episode.
        count: how many episodes run side by side.
        watch: warns of rewards that pay for dying.

    Attributes:
        current: per episode, its task. It is None before the first episode, and where there are no tasks.
        monitors: per episode, the run of that task's machine; or None likewise.
        ended: per episode, whether it has ended.
        stops_by_chance: whether accepting steps can end episodes. That is for the sake of the reward, so whoever
            scores or uses an agent that has been trained turns it off.
    """

    def __init__(self, tasks: Tasks[CompiledTask] | None, count: int, watch: DeathWatch | None = None) -> None:
        self.tasks = tasks
        self.count = count
        unbegun: list = [None] * count
        self.current: list[CompiledTask] = unbegun.copy()
        self.monitors: list[Monitor] = unbegun.copy()
        self.ended = np.zeros(count, bool)
        self.stops_by_chance = True
        self._watch = watch
        self._streams = unseeded_streams(count)
        self._texts = np.full(count, "", object)
        self._is_text_stale = np.zeros(count, bool)

    def begin(self, which: Mask, seed: Seed = None, chosen: Mapping[int, CompiledTask] | None = None) -> None:
        """Begin the marked episodes. Each draws a task, unless one is `chosen` under its number."""
        self.ended[which] = False
        if self.tasks is None:
            return
        seed_streams(self._streams, seed, which)
        runs = which.nonzero()[0]
        if self.tasks.is_single and not chosen:
            drawn = list(self.tasks.listed) * len(runs)
        else:
            words = zip(runs.tolist(), next_words(self._streams, runs).tolist(), strict=True)
            drawn = [(chosen or {}).get(run) or self.tasks.draw(word) for run, word in words]
        begin_runs(self.monitors, self.current, runs.tolist(), drawn)
        self._is_text_stale |= which

    def step(
        self, labels: list[Label], step: WorldStep, playing: Mask | None = None, guesses: Sequence[int] | None = None
    ) -> Scores:
        """Score one step of every episode that is `playing`, which by default is every one that has not ended.

        Args:
            labels: those that the step's numbers stand for.
            guesses: per episode, as for `Monitor.step`. One that an episode's machine lacks counts as none.
        """
        playing = ~self.ended if playing is None else playing
        scores = step_runs(self.monitors, self.current, labels, step, playing, guesses, self.ended, self._is_text_stale)
        if self.stops_by_chance and np.count_nonzero(scores.accepting):
            self._stop_by_chance(scores)
        if step.rewards is not None:
            scores.rewards += step.rewards * playing
        if self._watch:
            living = playing & ~scores.terminated
            self._watch.lived(0 if step.rewards is None else step.rewards[living].sum(), living.sum())
            for run in np.flatnonzero(playing & scores.failed).tolist():
                self._watch.failed(self.monitors[run], scores.rewards[run])
        return scores

    def step_one(
        self, label: Label, terminated: bool, truncated: bool, info: Any = None, added: float = 0.0, guess: int = 0
    ) -> tuple[Step, bool]:
        """`step` for a runner of one episode, without the cost of arrays. Also says whether that is terminated.

        `added` is the world's own reward, which the `Step` then includes. The rest is as for `Monitor.step`.
        """
        step = self.monitors[0].step(label, terminated, truncated, info, guess)
        if added:
            step = step._replace(reward=step.reward + added)
        terminated = bool(terminated or step.finished or step.failed)
        if step.accepting and self.stops_by_chance and not terminated and self._draw_stops(_FIRST):
            step = step._replace(reward=step.reward + _potential_left(self.monitors[0]))
            terminated = True
        if self._watch and step.failed:
            self._watch.failed(self.monitors[0], step.reward)
        elif self._watch and not terminated:
            self._watch.lived(added)
        return step, terminated

    def has_progressed(self, run: int) -> bool:
        """Whether an episode's last step began a new task."""
        return has_progressed(self.monitors[run], self.current[run])

    def text(self, run: int) -> str:
        """What is to be done now in an episode."""
        return describe(self.current[run], self.monitors[run].state)

    def texts(self) -> NDArray[np.object_]:
        """A new array of `text` for each episode."""
        if self.tasks:
            describe_runs(self.monitors, self.current, self._texts, self._is_text_stale)
        return self._texts.copy()

    def routes(self, run: int, window: int) -> Routes:
        """The ways on in an episode, in a world whose labels are known."""
        guide = self.current[run].guide
        assert guide
        return guide.routes(self.monitors[run].state, window)

    def first_routes(self, runs: NDArray[np.intp], window: int) -> Windows:
        """The shortest of `routes`, for each of some episodes."""
        return np.stack([self.routes(run, window).tasks[0] for run in runs.tolist()])

    def save(self) -> dict[str, NDArray] | None:
        """The episodes under way as arrays, for `restore`; or None, since arrays cannot hold tasks in general."""
        return None

    def restore(self, arrays: Mapping[str, NDArray]) -> None:
        """Go on from what `save` gave."""
        raise NotImplementedError

    def _stop_by_chance(self, scores: Scores) -> None:
        for run in self._draw_stops(np.flatnonzero(scores.accepting & ~scores.terminated)):
            scores.rewards[run] += _potential_left(self.monitors[run])
            scores.terminated[run] = self.ended[run] = True
            scores.progressed[run] = False

    def _draw_stops(self, runs: NDArray[np.intp]) -> list[int]:
        """Which of some episodes, that have each just taken an accepting step, end there."""
        words = zip(runs.tolist(), next_words(self._streams, runs).tolist(), strict=True)
        return [run for run, word in words if word < self.current[run].machine.stop_chance * 2**64]


def _potential_left(monitor: Monitor) -> float:
    """What shaping still owes a run that ends here, since the potential is 0 once a run is over."""
    shaping = monitor.machine.rules.shaping
    return shaping.scale * shaping.discount * monitor.machine.distance(monitor.state) if shaping else 0.0
