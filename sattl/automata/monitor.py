"""The task automaton, one run at a time."""

from typing import Any

from sattl.automata.kernel import Run
from sattl.automata.outcomes import PAPER_REWARDS, Rewards, results
from sattl.automata.program import compile_program
from sattl.logic.ltlf import TRUE, Ltlf
from sattl.logic.parser import as_formula
from sattl.logic.syntax import Formula, Task


class Monitor(Run):
    """Follows a formula step by step, and pays the rewards.

    `step(label, end=False)` takes the atoms that hold and returns a `Step`. Once the run has finished,
    further steps pay 0. `violations` counts the violations since the last `reset()`.
    """

    def __init__(self, formula: Formula | str, *, rewards: Rewards = PAPER_REWARDS) -> None:
        self.formula, self.rewards = as_formula(formula), rewards
        self._positions, program = compile_program(self.formula)
        super().__init__(program, results(rewards))

    @property
    def finished(self) -> bool:
        return not self._save()[1]

    @property
    def task(self) -> Task | None:
        """The atomic task to show an agent now, or None once the run has finished."""
        return self._positions.shown(self._save()[1])

    @property
    def owed(self) -> Ltlf:
        """The LTLf that the coming steps still owe, under the `next-step` reading."""
        return TRUE if self.finished else self._positions.owed(self._save()[1])

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self.formula, self.rewards, self._save())


def _restore(formula: Formula, rewards: Rewards, state: tuple[int, int, int]) -> Monitor:
    monitor = Monitor(formula, rewards=rewards)
    monitor._load(*state)
    return monitor
