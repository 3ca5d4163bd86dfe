"""An agent under a formula, in anyone's copy of its world."""

from typing import Any

import numpy as np

from sattl.episodes.labelling import Labelling
from sattl.episodes.runner import Runner
from sattl.episodes.tasks import CompiledTask, Formulas, compiled_tasks
from sattl.errors import SattlError
from sattl.machines.catalogue import Specification
from sattl.machines.rules import Rules
from sattl_agents.actor import Actor, one_action
from sattl_agents.spaces.interface import UNTOLD, GuidedSpaces

_ONLY = np.ones(1, bool)
_FIRST = np.zeros(1, np.intp)


class Follower:
    """Keeps track of a formula, and acts on the route that its agent values most. `Agent.follow` makes one.

    Attributes:
        formula: that of this episode.
        finished: whether the episode is a success: the formula is finished, with no violation.
        failed: whether it can no longer be one, because of a violation or because it has ended unfinished.
        violations: how many of its steps were one.
        accepting: how many were accepting, under a task that never ends. One that has accepted fails by no time-out.
    """

    def __init__(self, actor: Actor, formulas: Formulas, rules: Rules, seed: int) -> None:
        spaces = actor.network.spaces
        if not isinstance(spaces, GuidedSpaces):
            raise SattlError(
                "this agent knows only the formulas that it was trained on. For one that follows any, "
                "train with atoms=[...] and no formula."
            )
        self._actor = actor
        self._spaces = spaces
        self._labelling = Labelling(None, names=spaces.alphabet.atoms)
        tasks = compiled_tasks(formulas, rules, alphabet=spaces.alphabet)
        tasks.require(self._take_on)
        self._runner = Runner(tasks, 1)
        self._runner.stops_by_chance = False
        self._guess = 0  # that goes with the last action
        self._seed: int | None = seed  # of the formulas, until the first is drawn
        self._has_ended = False
        self.formula: Specification | None = None
        self.finished = self.failed = False
        self.violations = self.accepting = 0

    @property
    def task(self) -> str:
        """What brings the formula nearer to finishing now, as SATTL text; nothing outside an episode."""
        return "" if self.formula is None or self._has_ended else self._runner.text(0)

    def act(
        self,
        observation: Any,
        label: Any,
        deterministic: bool = False,
        *,
        terminated: bool = False,
        truncated: bool = False,
    ) -> Any:
        """The next action. After a SATTL violation it goes on with the task; once the episode is over, it is arbitrary.

        Args:
            observation: the world's own. Any task in it is ignored.
            label: the names of the atoms that held after the last action, or None to begin an episode.
            deterministic: take the likeliest action, in place of sampling one.
            terminated, truncated: the last action ended the episode, as `env.step` said. That settles the verdict.
        """
        rows = self._spaces.to_own_rows(observation)
        began_task = UNTOLD
        if label is None:
            self._begin()
        elif self.formula is None:
            raise SattlError("no episode has begun. Pass None as the label with its first observation.")
        elif not self._has_ended:
            began_task = self._read(label, terminated, truncated)
        routes = [self._runner.routes(0, self._spaces.window)]
        actions = self._actor.act(rows, _FIRST, deterministic, routes, np.array([began_task]))[0]
        self._guess = int(self._actor.taken(_FIRST, routes)[0].guess)
        return one_action(actions)

    def _take_on(self, task: CompiledTask) -> None:
        assert task.guide
        self._spaces.require_showable(task.guide)
        self._labelling.expect(task.machine.atoms)

    def _begin(self) -> None:
        self._runner.begin(_ONLY, self._seed)
        self._actor.forget()
        self._seed = None
        self._has_ended = self.finished = self.failed = False
        self.formula = self._runner.monitors[0].formula
        self.violations = self.accepting = 0

    def _read(self, given: Any, terminated: bool, truncated: bool) -> int:
        """Score a step. Returns its label's number if that begins a new task, and otherwise `UNTOLD`."""
        alphabet = self._spaces.alphabet
        number = alphabet.number(self._labelling.read(given))
        step, terminated = self._runner.step_one(alphabet.labels[number], terminated, truncated, guess=self._guess)
        self._has_ended = terminated or bool(truncated)
        self.violations += step.violation
        self.accepting += step.accepting
        self.finished = step.finished and not self.violations
        is_too_late = terminated or (self._has_ended and not self.accepting)
        self.failed = not self.finished and (is_too_late or self.violations > 0)
        if not self._runner.has_progressed(0):
            return UNTOLD
        self._actor.begin_tasks(_ONLY)
        return number
