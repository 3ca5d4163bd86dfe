"""Keeps one episode step by step, to be told, drawn or animated."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from sattl.logic.labels import Label
from sattl_envs.batch import Batch, Transition
from sattl_envs.players import ActionRng, Player, Turn, play_out
from sattl_envs.rendering.moments import Moment


class RecordedStep(NamedTuple):
    """An action, and what came of it."""

    action: Any
    label: Label
    reward: float
    finished: bool
    terminated: bool
    timed_out: bool


class Recorder:
    """Records the episode that has just begun in a batch's first environment.

    Attributes:
        moments: the start, and then the moment after each step.
        steps: what led from each moment to the next.
    """

    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self.moments: list[Moment] = [batch.snapshot(0).moment()]
        self.steps: list[RecordedStep] = []

    def add(self, action: Any, step: Transition) -> None:
        """Record a step that the batch has just taken."""
        label = self._batch.labels[step.labels[0]]
        endings = (bool(flags[0]) for flags in (step.finished, step.terminated, step.truncated))
        self.steps.append(RecordedStep(action, label, float(step.rewards[0]), *endings))
        self.moments.append(self._batch.snapshot(0).moment())

    def play(self, player: Player, rng: ActionRng) -> Iterator[Turn]:
        """Let a player play the episode, and record each step before it is yielded."""
        for turn in play_out(player, self._batch, rng):
            self.add(turn.actions[:1].tolist()[0], turn.step)
            yield turn
