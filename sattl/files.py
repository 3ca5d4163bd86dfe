"""Reads users' text files however they were encoded, and writes files whole or not at all."""

import io
import json
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TextIO

from sattl.errors import SattlError


@contextmanager
def open_bytes(path: Path | str) -> Iterator[io.BufferedReader]:
    """Open a file, or standard input for `-`. A failure to read it, then or later, is a `SattlError`."""
    if str(path) == "-" and sys.stdin is None:
        raise SattlError("standard input is closed. Name a file.")
    with ExitStack() as stack:
        try:
            raw = sys.stdin.buffer if str(path) == "-" else stack.enter_context(Path(path).open("rb"))
            yield raw if isinstance(raw, io.BufferedReader) else io.BufferedReader(raw)  # type: ignore[arg-type]
        except UnicodeError:
            raise SattlError(f"{path} is not Unicode text. Save it as UTF-8.") from None
        except OSError as error:
            raise SattlError(f"cannot read {path}: {error.strerror}") from None


@contextmanager
def as_text(file: io.BufferedReader, errors: str = "strict") -> Iterator[TextIO]:
    """An open file of UTF-8, UTF-16 or UTF-32, as text. `errors` is as for `open`."""
    text = io.TextIOWrapper(file, json.detect_encoding(file.peek(4)), errors)
    try:
        yield text
    finally:
        text.detach()


def read_text(path: Path | str) -> str:
    """The whole of a text file, or of standard input for `-`."""
    with open_bytes(path) as file, as_text(file) as text:
        return text.read()


def write_atomically(path: Path, data: bytes, previous: Path | None = None) -> None:
    """If `previous` is given, what `path` held before is moved there."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        if path.is_symlink() or (path.exists() and not path.is_file()):  # such as /dev/stdout
            path.write_bytes(data)
            return
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if previous and path.exists():
            path.replace(previous)
        partial.replace(path)
    except OSError as error:
        with suppress(OSError):
            partial.unlink()
        raise SattlError(f"cannot write {path}: {error.strerror}. Nothing saved before is lost.") from None


def append(path: Path, data: bytes) -> None:
    try:
        with path.open("ab") as file:
            file.write(data)
    except OSError as error:
        raise SattlError(f"cannot write {path}: {error.strerror}. Nothing saved before is lost.") from None


def make_empty_folder(path: Path, unless: Path | None = None) -> None:
    """One that exists must have only hidden files, or else the file `unless`."""
    try:
        path.mkdir(parents=True, exist_ok=True)
        is_used = any(not entry.name.startswith(".") for entry in path.iterdir())
    except OSError as error:
        raise SattlError(f"cannot create {path}: {error.strerror}") from None
    if is_used and not (unless and unless.exists()):
        raise SattlError(f"{path} is not empty. Choose another folder.")
