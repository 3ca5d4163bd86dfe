"""Runs a learner to the end of its budget, with checkpoints, curves and a clean stop on a signal."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sattl.display.progress import NotebookBar
from sattl.errors import SattlError
from sattl_agents.algorithms.optimiser import Diverged
from sattl_agents.runs.folder import RunFolder
from sattl_agents.runs.metrics import MetricsLog, Row
from sattl_agents.training import checkpoints
from sattl_agents.training.learner import Learner
from sattl_agents.training.tally import close_period

CHECKPOINT_SECONDS = 20.0
_REPORTS = 100  # in a whole run
_REPORT_SECONDS = 60.0  # the longest wait for one

OnProgress = Callable[[Row], None]


class Stopped(KeyboardInterrupt):
    """Ctrl-C or SIGTERM arrived, and the run was saved."""

    def __init__(self, message: str, signal_number: int) -> None:
        super().__init__(message)
        self.exit_code = 128 + signal_number


def describe(row: Row) -> str:
    """A point of the learning curve, as a line of progress."""
    speed = f"{row['steps']:,} steps, {row['steps'] / row['seconds']:,.0f}/s"
    return f"{speed}, clean success {row['clean_success']:.0%}" if "clean_success" in row else speed


class Loop:
    """Updates a learner, and keeps its run's folder up to date. It goes on from the checkpoint there, if any."""

    def __init__(self, learner: Learner, folder: RunFolder, on_progress: OnProgress | None) -> None:
        self.learner = learner
        self.folder = folder
        self.on_progress = on_progress
        self._settings = learner.recipe.flat("json")
        self._bar = NotebookBar()
        self.seconds = 0.0  # spent training, in this process and in those before it
        if saved := folder.load_checkpoint():
            checkpoints.restore(learner, *saved)
            self.seconds = saved[1]["seconds"]
        else:
            self._checkpoint()
        self.log = MetricsLog(folder, learner.steps)

    @property
    def progress(self) -> float:
        """The share of the budget that is spent."""
        settings = self.learner.recipe.run
        if settings.minutes:
            return min(self.seconds / (60 * settings.minutes), 1.0)
        return min(self.learner.steps / (settings.steps or 1), 1.0)

    def run(self) -> None:
        """Train until the budget is spent, and save the weights; or until a signal comes, and raise `Stopped`."""
        learner = self.learner
        saved_at = reported_at = self.seconds
        origin = time.monotonic() - self.seconds
        with deferred_signals() as signals:
            while self.progress < 1 and not signals:
                before = self.progress
                began = self.seconds
                try:
                    learner.update(before)
                except SattlError as error:
                    advice = " Try a lower --learning-rate." if isinstance(error, Diverged) else ""
                    raise SattlError(
                        f"at step {learner.steps:,}, {str(error).rstrip('.')}. "
                        f"{self.folder.path} keeps the last good checkpoint.{advice}"
                    ) from error.__cause__
                self.seconds = time.monotonic() - origin
                is_new_share = int(self.progress * _REPORTS) > int(before * _REPORTS)
                if is_new_share or self.seconds - reported_at > _REPORT_SECONDS:
                    self._report()
                    reported_at = self.seconds
                if self.seconds - saved_at + (self.seconds - began) > CHECKPOINT_SECONDS:  # after one more update
                    self._checkpoint()
                    saved_at = self.seconds
            self._checkpoint()
            if self.progress == 1:
                record = {"steps": learner.steps, "seconds": self.seconds, "settings": self._settings}
                self.folder.save_weights(checkpoints.weights_of(learner), record)
        if signals:
            raise Stopped(f"Stopped and saved at step {learner.steps:,}.", signals[0])

    def _checkpoint(self) -> None:
        tensors, record = checkpoints.capture(self.learner, is_last=self.progress == 1)
        if self.learner.steps and not self.learner.is_finite():
            raise SattlError(
                f"the network's outputs stopped being finite. {self.folder.path} keeps the last good checkpoint."
            )
        self.folder.save_checkpoint(tensors, record | {"seconds": self.seconds, "settings": self._settings})

    def _report(self) -> None:
        totals = self.learner.totals
        row = {"steps": self.learner.steps, "seconds": self.seconds, "progress": self.progress}
        updates = totals.pop("updates")
        row |= {name: total / updates for name, total in totals.items()}
        row |= close_period([collector.tally for collector in self.learner.collectors])
        totals.clear()
        self.log.add(row)
        self._bar.show(self.progress, describe(row))
        if self.on_progress:
            self.on_progress(row)


@contextmanager
def deferred_signals() -> Iterator[list[int]]:
    """Gives a list that collects SIGINT and SIGTERM, so that the caller can end its work and save a whole state.

    A second Ctrl-C stops at once.
    """
    noted: list[int] = []

    def note(number: int, _: object) -> None:
        if number == signal.SIGINT and number in noted:
            raise KeyboardInterrupt
        noted.append(number)

    watched = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    handlers = {number: signal.signal(number, note) for number in watched}
    try:
        yield noted
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
