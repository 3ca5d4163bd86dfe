"""What the folders of runs and of studies share: a lock, and JSON files that state their format."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from sattl.errors import SattlError
from sattl.files import read_text, write_atomically


class Folder:
    path: Path

    @contextmanager
    def locked(self) -> Iterator[None]:
        lock = FileLock(self.path / ".lock", timeout=0)
        try:
            lock.acquire()
        except Timeout:
            raise SattlError(f"another process is at work in {self.path}. Wait for it, or stop it.") from None
        except OSError as error:
            raise SattlError(f"cannot write in {self.path}: {error.strerror}") from None
        try:
            yield
        finally:
            lock.release()


def write_json(path: Path, value: object) -> None:
    write_atomically(path, (json.dumps(value, indent=1) + "\n").encode())


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise SattlError(f"{path} is damaged: {error}") from None


def read_versioned(path: Path, known_format: int, key: str) -> dict[str, Any]:
    """The table `key` of a JSON file that states its format."""
    record = read_json(path)
    if isinstance(record, dict) and record.get("format", known_format) != known_format:
        raise SattlError(
            f"{path} has format {record['format']!r}, but this sattl reads format {known_format}. Upgrade sattl."
        )
    if not isinstance(record, dict) or not isinstance(record.get(key), dict):
        raise SattlError(f"{path} is damaged: it has no {key}. Restore it from a copy.")
    return record[key]


def make_empty_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
        if any(not entry.name.startswith(".") for entry in path.iterdir()):
            raise SattlError(f"{path} is not empty. Choose another --out.")
    except OSError as error:
        raise SattlError(f"cannot create {path}: {error.strerror}") from None
