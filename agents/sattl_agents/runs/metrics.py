"""A run's learning curves: a line of JSON for each report, and the same numbers for TensorBoard."""

import io
import json
import time
from contextlib import suppress
from pathlib import Path

from pydantic import TypeAdapter
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from sattl.errors import SattlError
from sattl.files import append, read_text, write_atomically
from sattl_agents.runs.folder import RunFolder

Row = dict[str, float]  # one report: `steps`, and each metric by its name

_ROWS = TypeAdapter(list[dict[str, int | float]])
_EVENT_FILE = "events.out.tfevents.sattl"


def read_metrics(folder: RunFolder) -> list[Row]:
    """The rows that a run has logged, oldest first. A last line that a kill or a full disk cut short is left out."""
    lines = read_text(folder.metrics).split("\n")[:-1] if folder.metrics.exists() else []
    with suppress(ValueError, RecursionError):
        rows = _ROWS.validate_python([json.loads(line) for line in lines if line.strip()], strict=True)
        if all(0 <= row.get("steps", -1) < 2**63 for row in rows):
            return rows
    raise SattlError(f"{folder.metrics} is damaged. Mend it, or delete it to go on without the earlier curves.")


class MetricsLog:
    """Appends rows to a run's `metrics.jsonl` and to an event file for TensorBoard.

    It writes in the caller's thread, unlike TensorBoard's own writer, so that a full disk is an error.

    Args:
        folder: the run.
        steps: the step that the run goes on from. What was logged after it is dropped, since those steps are taken
            again.
    """

    def __init__(self, folder: RunFolder, steps: int) -> None:
        rows = [row for row in read_metrics(folder) if row["steps"] <= steps]
        self._json_file = folder.metrics
        write_atomically(self._json_file, b"".join(map(_json_line, rows)))

        with suppress(OSError):  # writing the file reports it
            folder.curves.mkdir(exist_ok=True)
        has_events = any(folder.curves.glob(f"{_EVENT_FILE}*"))
        self._event_file = _next_event_file(folder.curves)
        version = Event(wall_time=time.time(), file_version="brain.Event:2")
        # START tells TensorBoard to drop every point from its step on. Its Python server ignores a run's first
        # START, so there are two.
        start = Event(wall_time=time.time(), step=steps + 1, session_log=SessionLog(status=SessionLog.START))
        self._append_events(version, start, start)
        if not has_events:
            self._append_events(*map(_scalars, rows))

    def add(self, row: Row) -> None:
        """Log one report."""
        append(self._json_file, _json_line(row))
        self._append_events(_scalars(row))

    def _append_events(self, *events: Event) -> None:
        buffer = io.BytesIO()
        for event in events:
            RecordWriter(buffer).write(event.SerializeToString())
        append(self._event_file, buffer.getvalue())


def _next_event_file(folder: Path) -> Path:
    """An open TensorBoard reads files in the order of their names, and never again. So each process begins one."""
    numbers = (int(path.suffix[1:]) for path in folder.glob(f"{_EVENT_FILE}.{'[0-9]' * 6}"))
    return folder / f"{_EVENT_FILE}.{max(numbers, default=-1) + 1:06}"


def _json_line(row: Row) -> bytes:
    return (json.dumps(row) + "\n").encode()


def _scalars(row: Row) -> Event:
    values = [Summary.Value(tag=f"train/{name}", simple_value=row[name]) for name in row if name != "steps"]
    return Event(wall_time=time.time(), step=int(row["steps"]), summary=Summary(value=values))
