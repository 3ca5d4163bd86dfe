"""Objects that answer calls side by side, each in a forked process of its own; or just one, in this process."""

import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from multiprocessing.util import Finalize
from typing import Any, Protocol

import numpy as np

from sattl.errors import SattlError

_SECONDS_TO_CLOSE = 5.0
_SECONDS_AS_AN_ORPHAN = 1.0
_ADVICE = "With --threads 1, none is used"


class Server(Protocol):
    """An object whose methods a worker calls by name."""

    def close(self) -> None:
        """Free what it holds."""


class Workers:
    """A process for each of `servers`. They are forked, since a function typed into a notebook cannot be pickled.

    The processes end when this is closed or collected, and when the process that made them ends in any way.
    """

    def __init__(self, servers: Sequence[Server]) -> None:
        self._local = servers[0] if len(servers) == 1 else None
        self._pipes: list[Connection] = []
        self._processes: list[BaseProcess] = []
        # Unlike `atexit`, this also runs when a process that `multiprocessing` started comes to its end.
        self._end = Finalize(self, _end, (self._pipes, self._processes), exitpriority=0)
        if self._local is None:
            for server in servers:
                self._start(server)

    def ask(self, method: str, *arguments: Any) -> list[Any]:
        """What that method of each server returns. A `SattlError` in one is raised here."""
        if self._local is not None:
            return [getattr(self._local, method)(*arguments)]
        try:
            for pipe in self._pipes:
                pipe.send((method, arguments))
            answers = [pipe.recv() for pipe in self._pipes]
        except (EOFError, OSError):
            self._kill()
            raise SattlError(f"a process that steps the environment has died. {_ADVICE}") from None
        except BaseException:  # such as Ctrl-C. The answers that are still to come would pass for the next call's.
            self._kill()
            raise
        for answer in answers:
            if isinstance(answer, SattlError):
                raise answer
        return answers

    def close(self) -> None:
        """Close the servers, and end their processes."""
        if self._local is not None:
            self._local.close()
        self._end()

    def _start(self, server: Server) -> None:
        context = multiprocessing.get_context("fork")
        ours, theirs = context.Pipe()
        self._pipes.append(ours)
        process = context.Process(target=_serve, args=(server, theirs, self._pipes), daemon=True)
        process.start()
        self._processes.append(process)
        theirs.close()

    def _kill(self) -> None:
        for process in self._processes:
            process.kill()
        self._end()


def _end(pipes: list[Connection], processes: list[BaseProcess]) -> None:
    """Tell each process to close its server, and kill any that takes too long."""
    for pipe in pipes:
        with suppress(OSError):
            pipe.send(None)
        pipe.close()
    deadline = time.monotonic() + _SECONDS_TO_CLOSE
    for process in processes:
        process.join(max(deadline - time.monotonic(), 0))
        process.kill()
        process.join()


def _serve(server: Server, pipe: Connection, parents_pipes: list[Connection]) -> None:
    """Answer calls until told to stop, or until the parent dies, which closes the last other end of `pipe`."""
    for number in (signal.SIGINT, signal.SIGTERM):  # the trainer ends its update and saves, then ends this process
        signal.signal(number, signal.SIG_IGN)
    for inherited in parents_pipes:
        inherited.close()
    if torch := sys.modules.get("torch"):  # its pool of threads did not survive the fork, and would be waited for
        torch.set_num_threads(1)
    np.random.seed([np.random.randint(2**31), len(parents_pipes)])  # else all would share NumPy's global stream
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    with suppress(EOFError, OSError):
        while call := pipe.recv():
            pipe.send_bytes(_answer(server, *call))
    server.close()


def _answer(server: Server, method: str, arguments: tuple[Any, ...]) -> bytes:
    """The pickle of what a method returns, or of the error to raise in its place."""
    try:
        return pickle.dumps(getattr(server, method)(*arguments))
    except SattlError as error:
        return pickle.dumps(SattlError(str(error)))
    except Exception as error:
        return pickle.dumps(SattlError(f"a process that steps the environment could not answer: {error}. {_ADVICE}"))


def _exit_with_parent() -> None:
    """End this process soon after its parent, even in the middle of a call that never returns."""
    if parent := multiprocessing.parent_process():
        parent.join()
        time.sleep(_SECONDS_AS_AN_ORPHAN)
        os._exit(1)
