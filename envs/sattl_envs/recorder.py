"""Keeps one episode step by step, to be told, drawn or animated."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from sattl.logic.labels import Label
from sattl_envs.actions import as_plain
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
    route: Sequence[str] = ()  # the tasks of that on which a follower chose the action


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

    def add(self, action: Any, step: Transition, route: Sequence[str] = ()) -> None:
        """Record a step that the batch has just taken, and any route that it was taken on."""
        label = self._batch.labels[step.labels[0]]
        finished, terminated, timed_out = (bool(flags[0]) for flags in (step.finished, step.terminated, step.truncated))
        self.steps.append(RecordedStep(action, label, float(step.rewards[0]), finished, terminated, timed_out, route))
        self.moments.append(self._batch.snapshot(0).moment())

    def play(self, player: Player, rng: ActionRng) -> Iterator[Turn]:
        """Let a player play the episode, and record each step before it is yielded."""
        describe_route = getattr(player, "describe_route", tuple)
        for turn in play_out(player, self._batch, rng):
            self.add(turn.actions[:1].tolist()[0], turn.step, describe_route())
            yield turn

    def rows(self, actions: Sequence[str]) -> list[dict[str, Any]]:
        """Each step as `sattl run --json` prints it. `actions` are the names of the world's, if they have any."""
        return [
            {
                "task": before.progress and str(before.progress.task),
                "route": list(step.route),
                "action": _named(step.action, actions),
                "label": sorted(step.label),
                "reward": step.reward,
                "completed": after.completed > before.completed,
                "violation": after.violations > before.violations,
            }
            for step, (before, after) in zip(self.steps, pairwise(self.moments), strict=True)
        ]


def _named(action: Any, names: Sequence[str]) -> Any:
    """A discrete action by its name, if it has one, and with any guess that it takes. Any other as JSON holds it."""
    if not names or not isinstance(action, int):
        return as_plain(action)
    guess, own = divmod(action, len(names))
    return f"{names[own]}, with guess {guess}" if guess else names[own]
