"""The task automaton, many runs at a time."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sattl.automata.outcomes import PAPER_REWARDS, Rewards, results
from sattl.automata.program import compile_program
from sattl.automata.runs import Runs, spell_out
from sattl.errors import SattlError, require_whole
from sattl.logic.parser import as_formula
from sattl.logic.syntax import Formula, Task


class Steps(NamedTuple):
    """The fields of `Step`, with an entry per run."""

    reward: NDArray[np.float64]
    finished: NDArray[np.bool_]
    completed: NDArray[np.bool_]
    violation: NDArray[np.bool_]


class BatchMonitor:
    """`size` runs of the task automaton, stepped in one loop without the GIL."""

    def __init__(self, formula: Formula | str, size: int, *, rewards: Rewards = PAPER_REWARDS) -> None:
        formula = as_formula(formula)
        self.size = require_whole("size", size, 1)
        self._formulas = [formula] * self.size
        self._runs = Runs([compile_program(formula).program] * self.size)
        self._nowhere = np.zeros(self.size, np.uint8)
        self._rewards = np.array([step.reward for step in results(rewards)])

    def step(self, labels: NDArray | Sequence[Iterable[str]], end: ArrayLike = False) -> Steps:
        """Step every run.

        `labels` is one of these, from the slowest to the fastest. Atoms are numbered as in `formula.atoms`.
        - a collection of names per run;
        - a Boolean array [size, atoms];
        - where at most one atom holds at a time, an integer array [size] of its number, or -1 for none.

        `end` is one truth value, or one per run.
        """
        runs, ends = self._runs, self._flags("end", end)
        if not isinstance(labels, Iterable):
            raise SattlError(f"labels must hold a collection of atom names per run, not {labels!r}")
        if not isinstance(labels, np.ndarray) or (labels.dtype == object and labels.ndim):
            outcomes = runs.step(runs.encode(list(labels)), ends)
        elif labels.dtype.kind == "i" and labels.ndim == 1:
            outcomes = runs.step_events(np.ascontiguousarray(labels, np.int64), ends)
        elif labels.dtype == bool and labels.shape == (self.size, runs.width):
            outcomes = runs.step(np.ascontiguousarray(labels).view(np.uint8), ends)
        else:
            wanted = f"a Boolean array of shape {(self.size, runs.width)}, or {self.size} signed integers"
            raise SattlError(f"labels must be {wanted}, not {labels.dtype} of shape {labels.shape}")
        return Steps(*spell_out(outcomes, self._rewards))

    def reset(self, which: ArrayLike = True) -> None:
        """Restart every run, or those marked in a Boolean array."""
        self._runs.restart(self._flags("which", which))

    def assign(self, run: int, formula: Formula | str) -> None:
        """Restart one run on another formula."""
        formula = as_formula(formula)
        self._runs.assign(run, compile_program(formula).program)
        self._formulas[run] = formula

    def task(self, run: int) -> Task | None:
        """The atomic task to show in one run, or None once it has finished."""
        safe = int.from_bytes(self._runs.sets[run, 1].astype("<u8").tobytes(), "little")
        return compile_program(self._formulas[run]).positions.shown(safe)

    def _flags(self, name: str, values: ArrayLike) -> NDArray[np.uint8]:
        if values is False:
            return self._nowhere
        given = np.asarray(values)
        if given.dtype != bool or given.shape not in ((), (self.size,)):
            raise SattlError(f"{name} must be one truth value or {self.size} of them, not {values!r}")
        return (np.ascontiguousarray(given) if given.ndim else np.full(self.size, given)).view(np.uint8)
