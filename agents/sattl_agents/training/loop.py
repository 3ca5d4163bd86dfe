"""Runs a learner to the end of its budget, with checkpoints, curves and a clean stop on a signal."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sattl.errors import SattlError
from sattl_agents.algorithms.optimiser import Diverged
from sattl_agents.runs.folder import RunFolder
from sattl_agents.runs.metrics import MetricsLog, Row
from sattl_agents.training import checkpoints
from sattl_agents.training.learner import Learner
from sattl_agents.training.tally import close_period

CHECKPOINT_SECONDS = 20.0
_REPORTS, _REPORT_SECONDS = 100, 60.0  # a report per hundredth of the budget, and one a minute at least

OnProgress = Callable[[Row], None]


class Stopped(KeyboardInterrupt):
    """Ctrl-C or SIGTERM arrived, and the run was saved."""

    def __init__(self, message: str, signal_number: int) -> None:
        super().__init__(message)
        self.exit_code = 128 + signal_number


class Loop:
    """Goes on from the folder's checkpoint, if it has one."""

    def __init__(self, learner: Learner, folder: RunFolder, on_progress: OnProgress | None) -> None:
        self.learner = learner
        self.folder = folder
        self.on_progress = on_progress
        self._settings = learner.recipe.flat("json")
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
        with noting_signals() as signals:
            while self.progress < 1 and not signals:
                before, began = self.progress, self.seconds
                try:
                    learner.update(before)
                except SattlError as error:
                    advice = " Try a lower --learning-rate." if isinstance(error, Diverged) else ""
                    raise SattlError(
                        f"at step {learner.steps:,}, {str(error).rstrip('.')}. "
                        f"{self.folder.path} keeps the last good checkpoint.{advice}"
                    ) from error.__cause__
                self.seconds = time.monotonic() - origin
                if (
                    int(self.progress * _REPORTS) > int(before * _REPORTS)
                    or self.seconds - reported_at > _REPORT_SECONDS
                ):
                    self._report()
                    reported_at = self.seconds
                if self.seconds - saved_at + (self.seconds - began) > CHECKPOINT_SECONDS:
                    self._checkpoint()
                    saved_at = self.seconds
            self._checkpoint()
            if self.progress == 1:
                record = {"steps": learner.steps, "seconds": self.seconds, "settings": self._settings}
                self.folder.save_weights(checkpoints.weights_of(learner), record)
        if signals:
            raise Stopped(f"Stopped and saved at step {learner.steps:,}.", signals[0])

    def _checkpoint(self) -> None:
        tensors, record = checkpoints.capture(self.learner)
        if self.learner.steps and not self.learner.is_sound():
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
        if self.on_progress:
            self.on_progress(row)


@contextmanager
def noting_signals() -> Iterator[list[int]]:
    """Lets the update under way end, so that the state saved is a whole one. A second Ctrl-C stops at once."""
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
