"""A run's learning curves: a JSON line per report, and the same numbers for TensorBoard."""

import io
import json
import time
from contextlib import suppress
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from sattl.errors import SattlError
from sattl.files import read_text, write_atomically
from sattl_agents.runs.folder import RunFolder

Row = dict[str, float]


def read_metrics(folder: RunFolder) -> list[Row]:
    """A last line that a kill or a full disk cut short is left out."""
    lines = read_text(folder.metrics).split("\n")[:-1] if folder.metrics.exists() else []
    with suppress(json.JSONDecodeError):
        rows = [json.loads(line) for line in lines if line.strip()]
        if all(isinstance(row, dict) and "steps" in row for row in rows):
            return rows
    raise SattlError(f"{folder.metrics} is damaged. Mend it, or delete it to go on without the earlier curves.")


class MetricsLog:
    """Writes in the caller's thread, unlike TensorBoard's own writer, so that a full disk is an error."""

    def __init__(self, folder: RunFolder, steps: int) -> None:
        """Drops what was logged after `steps`, since a resumed run takes those steps again."""
        self._lines, self._events = folder.metrics, folder.curves / "events.out.tfevents.sattl"
        rows = [row for row in read_metrics(folder) if row["steps"] <= steps]
        with suppress(OSError):  # writing the file reports it
            folder.curves.mkdir(exist_ok=True)
        header = _record(Event(wall_time=time.time(), file_version="brain.Event:2"))
        write_atomically(self._lines, b"".join(map(_line, rows)))
        write_atomically(self._events, header + b"".join(map(_event, rows)))

    def add(self, row: Row) -> None:
        _append(self._lines, _line(row))
        _append(self._events, _event(row))


def _line(row: Row) -> bytes:
    return (json.dumps(row) + "\n").encode()


def _event(row: Row) -> bytes:
    values = [Summary.Value(tag=f"train/{name}", simple_value=row[name]) for name in row if name != "steps"]
    return _record(Event(wall_time=time.time(), step=int(row["steps"]), summary=Summary(value=values)))


def _record(event: Event) -> bytes:
    buffer = io.BytesIO()
    RecordWriter(buffer).write(event.SerializeToString())
    return buffer.getvalue()


def _append(path: Path, data: bytes) -> None:
    try:
        with path.open("ab") as file:
            file.write(data)
    except OSError as error:
        raise SattlError(f"cannot write {path}: {error.strerror}. Nothing saved before is lost.") from None
