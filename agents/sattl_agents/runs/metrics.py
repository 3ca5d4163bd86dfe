"""A run's learning curves: a JSON line per report, and the same numbers for TensorBoard."""

import io
import json
import time
from contextlib import suppress

from pydantic import TypeAdapter
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from sattl.errors import SattlError
from sattl.files import append, read_text, write_atomically
from sattl_agents.runs.folder import RunFolder

Row = dict[str, float]
_ROWS = TypeAdapter(list[dict[str, int | float]])
_EVENTS = "events.out.tfevents.sattl"


def read_metrics(folder: RunFolder) -> list[Row]:
    """A last line that a kill or a full disk cut short is left out."""
    lines = read_text(folder.metrics).split("\n")[:-1] if folder.metrics.exists() else []
    with suppress(ValueError, RecursionError):
        rows = _ROWS.validate_python([json.loads(line) for line in lines if line.strip()], strict=True)
        if all(0 <= row.get("steps", -1) < 2**63 for row in rows):
            return rows
    raise SattlError(f"{folder.metrics} is damaged. Mend it, or delete it to go on without the earlier curves.")


class MetricsLog:
    """Writes in the caller's thread, unlike TensorBoard's own writer, so that a full disk is an error."""

    def __init__(self, folder: RunFolder, steps: int) -> None:
        """Drops what was logged after `steps`, since a resumed run takes those steps again.

        An open TensorBoard does not read a file again, so each process writes one of its own, which says what to drop.
        """
        rows = [row for row in read_metrics(folder) if row["steps"] <= steps]
        with suppress(OSError):  # writing the file reports it
            folder.curves.mkdir(exist_ok=True)
        has_events = any(folder.curves.glob(f"{_EVENTS}*"))
        earlier = sorted(path.name for path in folder.curves.glob(f"{_EVENTS}.{'[0-9]' * 6}"))
        number = int(earlier[-1][-6:]) + 1 if earlier else 0
        self._lines, self._events = folder.metrics, folder.curves / f"{_EVENTS}.{number:06}"
        header = _record(Event(wall_time=time.time(), file_version="brain.Event:2"))
        restart = _record(Event(wall_time=time.time(), step=steps + 1, session_log=SessionLog(status=SessionLog.START)))
        write_atomically(self._lines, b"".join(map(_line, rows)))
        append(self._events, header + (restart if has_events else b"".join(map(_event, rows))))

    def add(self, row: Row) -> None:
        append(self._lines, _line(row))
        append(self._events, _event(row))


def _line(row: Row) -> bytes:
    return (json.dumps(row) + "\n").encode()


def _event(row: Row) -> bytes:
    values = [Summary.Value(tag=f"train/{name}", simple_value=row[name]) for name in row if name != "steps"]
    return _record(Event(wall_time=time.time(), step=int(row["steps"]), summary=Summary(value=values)))


def _record(event: Event) -> bytes:
    buffer = io.BytesIO()
    RecordWriter(buffer).write(event.SerializeToString())
    return buffer.getvalue()
