"""Runs of formulas in a world whose labels are known: what each step pays, and where each run can go from there."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sattl.errors import SattlError
from sattl.following.alphabet import Alphabet
from sattl.following.guide import Guide
from sattl.following.routes import Routes
from sattl.logic.ltlf import Ltlf
from sattl.logic.syntax import Formula, Task
from sattl.machines.batch import BatchMonitor
from sattl.machines.rules import Rules
from sattl.machines.steps import Steps


class Referee:
    """`formulas` is one, a list to draw from, or a function from a NumPy generator to one. `check` may refuse each.

    Attributes:
        guides: per run, that of its formula.
        violations, completed: per run, how many steps were a violation, and how many brought it nearer to finishing.
    """

    def __init__(
        self, alphabet: Alphabet, formulas: Any, count: int, rules: Rules, check: Callable[[Guide], None] | None = None
    ) -> None:
        self.alphabet, self._rules, self._check = alphabet, rules, check
        self._sampler: Callable[[np.random.Generator], Any] | None = formulas if callable(formulas) else None
        if isinstance(formulas, str) or not isinstance(formulas, Sequence):
            formulas = [formulas] if self._sampler is None else []
        elif not formulas:
            raise SattlError("the list of formulas is empty")
        self._listed = list(map(self._guide, formulas))
        self.guides: list[Any] = [next(iter(self._listed), None)] * count
        self._monitors: Any = None
        self._labels = np.array(alphabet.labels, object)
        self.violations, self.completed = np.zeros((2, count), np.int64)

    def begin(self, which: NDArray[np.bool_], seeds: Any) -> None:
        """Restart the marked runs. Where there is a choice, a run's formula depends on its entry of `seeds` alone."""
        drawn = np.flatnonzero(which).tolist() if len(self._listed) != 1 else []
        for run in drawn:
            self.guides[run] = self._draw(np.random.default_rng(seeds[run]))
        if self._monitors is None:
            machine = self.guides[0].machine
            self._monitors = BatchMonitor(machine, len(self.guides), **vars(machine.rules))
        for run in drawn:
            self._monitors.assign(run, self.guides[run].machine)
        self._monitors.reset(which)
        self.violations[which] = self.completed[which] = 0

    def assign(self, run: int, formula: Any) -> None:
        """Restart a run that has just begun, on this formula in place of one that was drawn. None changes nothing."""
        if formula is not None and len(self._listed) != 1:
            self.guides[run] = self._guide(formula)
            self._monitors.assign(run, self.guides[run].machine)

    def formula(self, run: int) -> Formula | Ltlf | None:
        """If the run's task is one that has a text."""
        source = self.guides[run].machine.source
        return source if isinstance(source, Formula | Ltlf) else None

    def step(self, labels: NDArray[np.integer], terminated: ArrayLike = False, truncated: ArrayLike = False) -> Steps:
        """`labels` are numbers in the alphabet."""
        steps = self._monitors.step(self._labels[labels], terminated, truncated)
        self.violations += steps.violation
        self.completed += steps.completed
        return steps

    def examples(self, count: int) -> list[Guide]:
        """The guides of the list, or of `count` formulas from the sampler."""
        rng = np.random.default_rng(0)
        return self._listed or [self._draw(rng) for _ in range(count)]

    def states(self) -> NDArray:
        """A row per run, which changes whenever its routes do."""
        return self._monitors.snapshot()

    def state(self, run: int) -> int:
        return self._monitors.state(run)

    def node(self, run: int) -> int:
        return self.guides[run].node(self.state(run))

    def routes(self, run: int, window: int) -> Routes:
        return self.guides[run].routes(self.state(run), window)

    def task(self, run: int) -> Task | None:
        return self.guides[run].task(self.state(run))

    def _draw(self, rng: np.random.Generator) -> Guide:
        if self._sampler:
            return self._guide(self._sampler(rng))
        return self._listed[rng.integers(len(self._listed))]

    def _guide(self, formula: Any) -> Guide:
        guide = self.alphabet.guide(formula, self._rules)
        if self._check:
            self._check(guide)
        return guide
