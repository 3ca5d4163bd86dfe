"""What the folders of runs and of studies share: a lock, and JSON files that state their format."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import TypeAdapter, ValidationError

from sattl.errors import SattlError
from sattl.files import make_empty_folder, read_text, write_atomically


class Folder:
    path: Path
    description: Path

    @contextmanager
    def locked(self, wait: bool = False, name: str = ".lock") -> Iterator[None]:
        """A thread that holds the lock may take it again."""
        lock = FileLock(self.path.resolve() / name, is_singleton=True)
        try:
            lock.acquire(timeout=-1 if wait else 0)
        except Timeout:
            raise SattlError(f"another process is at work in {self.path}. Wait for it, or stop it.") from None
        except OSError as error:
            raise SattlError(f"cannot write in {self.path}: {error.strerror}") from None
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def claimed(self, wait: bool = False) -> Iterator[None]:
        """Make the folder if need be, and lock it. One that holds anything else is left untouched."""
        make_empty_folder(self.path, unless=self.description)
        with self.locked(wait):
            yield


def write_json(path: Path, value: object) -> None:
    write_atomically(path, (json.dumps(value, indent=1) + "\n").encode())


def read_json(path: Path, shape: Any = Any) -> Any:
    """`shape` is a type that the content must have."""
    try:
        return TypeAdapter(shape).validate_python(json.loads(read_text(path)))
    except ValidationError as error:
        cause = "{msg}, at {loc}".format(**error.errors()[0])
    except (json.JSONDecodeError, RecursionError) as error:
        cause = str(error)
    raise SattlError(f"{path} is damaged: {cause}. Restore it from a copy.")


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
