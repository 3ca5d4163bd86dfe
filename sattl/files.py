"""Reads users' text files however they were encoded, and writes files whole or not at all."""

import codecs
import io
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TextIO

from sattl.errors import SattlError

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


@contextmanager
def open_text(path: Path | str) -> Iterator[TextIO]:
    """Open a UTF-8, UTF-16 or UTF-32 file, or standard input for `-`."""
    with ExitStack() as stack:
        try:
            raw = sys.stdin.buffer if str(path) == "-" else stack.enter_context(Path(path).open("rb"))
        except OSError as error:
            raise SattlError(f"cannot read {path}: {error.strerror}") from None
        buffered = raw if isinstance(raw, io.BufferedReader) else io.BufferedReader(raw)  # type: ignore[type-var]
        text = io.TextIOWrapper(buffered, encoding=_encoding(buffered.peek(512)[:512], path))
        stack.callback(text.detach)
        try:
            yield text
        except UnicodeError:
            raise SattlError(f"{path} is not Unicode text. Save it as UTF-8.") from None


def read_text(path: Path | str) -> str:
    with open_text(path) as text:
        return text.read()


def _encoding(start: bytes, path: Path | str) -> str:
    for mark, name in _MARKS.items():
        if start.startswith(mark):
            return name
    if b"\0" not in start:
        return "utf-8-sig"
    for zeros, letters, name in ((start[1::2], start[::2], "utf-16-le"), (start[::2], start[1::2], "utf-16-be")):
        if zeros.count(0) > len(zeros) / 2 and 0 not in letters:
            return name
    raise SattlError(f"{path} is not a text file. Save it as CSV, JSON or plain text, in UTF-8.")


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
