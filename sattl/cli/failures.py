"""Turns whatever goes wrong in a command into a line of text and an exit code other than 1, which means "no"."""

import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import click

from sattl.errors import SattlError

_EXTRAS = {
    "train": ("torch", "pydantic", "safetensors", "filelock", "tensorboard"),
    "study": ("submitit", "statsmodels", "pandas", "jinja2"),
}
_OUT_OF_MEMORY = ("out of memory", "can't allocate memory", "not enough memory", "bad_alloc")  # in PyTorch's words


@contextmanager
def reporting_failures() -> Iterator[None]:
    """Exit with 2 on an error and, as shells report those signals, with 130 on Ctrl-C and 141 on a closed pipe."""
    try:
        yield
    except (click.exceptions.Exit, click.UsageError):
        raise
    except (KeyboardInterrupt, click.Abort):
        sys.exit(130)
    except BrokenPipeError:
        _drop_unwritable_output()
        sys.exit(141)
    except Exception as error:
        with suppress(OSError):
            if os.environ.get("SATTL_TRACEBACK"):
                traceback.print_exc()
            click.echo(f"Error: {_describe(error)}", err=True)
        _drop_unwritable_output()
        sys.exit(2)


def missing_extra(error: BaseException) -> str | None:
    """The extra whose absence caused this error, if any."""
    package = (error.name or "").partition(".")[0] if isinstance(error, ModuleNotFoundError) else None
    return next((extra for extra, packages in _EXTRAS.items() if package in packages), None)


def _describe(error: Exception) -> str:
    """The cause of an error and, where it is known, the fix."""
    if isinstance(error, SattlError | click.ClickException):
        return str(error)
    if extra := missing_extra(error):
        return f"this needs the extra '{extra}'. In a clone of sattl, run: pip install \".[{extra}]\""
    if isinstance(error, MemoryError) or any(words in str(error) for words in _OUT_OF_MEMORY):
        return "out of memory. Use smaller sizes or limits."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename or 'input or output failed'}: {error.strerror}"
    frame = traceback.extract_tb(error.__traceback__)[-1]
    place = f"{Path(frame.filename).name}, line {frame.lineno}"
    return f"an unforeseen {type(error).__name__}: {error} ({place}). Set SATTL_TRACEBACK=1 to see how it arose."


def _drop_unwritable_output() -> None:
    """Discard output that cannot be written, or Python would try it again on leaving, and change the exit code."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
