"""Machines, many runs at a time."""

from collections.abc import Iterable, Sequence
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sattl.concurrency import Turns, in_turn
from sattl.errors import SattlError, require_whole
from sattl.limits import MAX_BATCH
from sattl.logic.syntax import Task
from sattl.machines.catalogue import Specification, build_machine
from sattl.machines.kernel import Ending
from sattl.machines.machine import Machine
from sattl.machines.rewards import Rewards
from sattl.machines.rules import RuleKeywords, Rules
from sattl.machines.runs import Runs
from sattl.machines.steps import Steps


class BatchMonitor:
    """Many runs of a `Monitor`, stepped in one loop without the GIL.

    Args:
        size: how many.
        formula, rewards, rules: as for `Monitor`.
    """

    def __init__(
        self, formula: Specification, size: int, *, rewards: Rewards | None = None, **rules: Unpack[RuleKeywords]
    ) -> None:
        self.size = require_whole("size", size, 1, MAX_BATCH)
        self._rules = Rules.of(rewards, rules)
        self._machines = [build_machine(formula, self._rules)] * self.size
        self._runs = Runs([machine.kernel for machine in self._machines])
        self._no_endings = np.zeros(self.size, np.uint8)
        self._turns = Turns()

    @in_turn
    def step(
        self,
        labels: NDArray | Sequence[Iterable[str]],
        end: ArrayLike = False,
        truncated: ArrayLike = False,
        infos: Sequence[Any] | None = None,
        guesses: ArrayLike | None = None,
    ) -> Steps:
        """Step every run, and return the fields of `Step` as arrays.

        Args:
            labels: one of these, from the slowest to the fastest. Atoms are numbered as in `formula.atoms`.
                - a collection of names per run;
                - a Boolean array [size, atoms];
                - where at most one atom holds at a time, an integer array [size] of its number, or -1 for none.
            end, truncated: as for `Monitor.step`; one truth value, or one per run.
            infos: per run, what a reward machine's functions read, or None to leave them uncalled.
            guesses: per run, as for `Monitor.step`.
        """
        runs = self._runs
        endings = self._endings(end, truncated)
        guessed = None if guesses is None else np.ravel(guesses).tolist()
        if not isinstance(labels, Iterable):
            raise SattlError(f"labels must hold a collection of atom names per run, not {labels!r}")
        if infos is not None and (not isinstance(infos, Sequence) or len(infos) != self.size):
            raise SattlError(f"infos must be a list with an entry for each of the {self.size} runs")
        if not isinstance(labels, np.ndarray) or (labels.dtype == object and labels.ndim):
            return runs.step(runs.encode(list(labels)), endings, infos, guessed)
        if labels.dtype.kind == "i" and labels.ndim == 1:
            return runs.step_events(np.ascontiguousarray(labels, np.int64), endings, infos, guessed)
        if labels.dtype == bool and labels.shape in ((self.size, runs.width), (self.size, runs.needed)):
            return runs.step(np.ascontiguousarray(labels).view(np.uint8), endings, infos, guessed)
        wanted = f"a Boolean array of shape {(self.size, runs.width)}, or {self.size} signed integers"
        raise SattlError(f"labels must be {wanted}, not {labels.dtype} of shape {labels.shape}")

    @in_turn
    def reset(self, which: ArrayLike = True) -> None:
        """Restart every run, or those marked in the Boolean array `which`."""
        self._runs.restart(self._flags("which", which))

    @in_turn
    def assign(self, run: int, formula: Specification) -> None:
        """Restart run number `run` on another `formula`, under the same rules."""
        run = self._checked(run)
        machine = build_machine(formula, self._rules)
        self._runs.assign(run, machine.kernel, machine.start)
        self._machines[run] = machine

    def machine(self, run: int) -> Machine:
        """The compiled `Machine` of run number `run`."""
        return self._machines[self._checked(run)]

    def state(self, run: int) -> int:
        """The state of run number `run`, as its machine's `step` takes it."""
        return self._runs.state(self._checked(run))

    def task(self, run: int) -> Task | None:
        """For SATTL, the atomic task to show in run number `run`, or None once that is over."""
        if isinstance(run, int | np.integer) and -self.size <= run < 0:
            run += self.size
        return self.machine(run).task(self.state(run))

    def snapshot(self) -> NDArray[np.uint64]:
        """A row of words per run, which changes whenever that run's state does."""
        return self._runs.states.copy()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_runs": [self.state(run) for run in range(self.size)]}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        vars(self).update(saved, _turns=Turns())
        self._runs = Runs([machine.kernel for machine in self._machines])
        for run, state in enumerate(saved["_runs"]):
            self._runs.assign(run, self._machines[run].kernel, state)

    def _checked(self, run: int) -> int:
        return require_whole("a run's number", run, 0, self.size - 1)

    def _endings(self, end: ArrayLike, truncated: ArrayLike) -> NDArray[np.uint8]:
        if end is False and truncated is False:
            return self._no_endings
        return np.maximum(self._flags("end", end) * Ending.TERMINATED.value, self._flags("truncated", truncated))

    def _flags(self, name: str, values: ArrayLike) -> NDArray[np.uint8]:
        given = np.asarray(values)
        if given.dtype != bool or given.shape not in ((), (self.size,)):
            raise SattlError(f"{name} must be one truth value or {self.size} of them, not {values!r}")
        return (np.ascontiguousarray(given) if given.ndim else np.full(self.size, given)).view(np.uint8)
