"""Objects that answer calls side by side, each in a forked process of its own; or just one, in this process."""

import atexit
import multiprocessing
import signal
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from sattl.errors import SattlError

_SECONDS_TO_CLOSE = 5.0


class Workers:
    """Each of `servers` has `close()`. They are forked, since a function typed into a notebook cannot be pickled."""

    def __init__(self, servers: Sequence[Any]) -> None:
        self._local = servers[0] if len(servers) == 1 else None
        self._pipes: list[Connection] = []
        self._processes: list[Any] = []
        self._is_busy = False
        if self._local is None:
            context = multiprocessing.get_context("fork")
            for server in servers:
                ours, theirs = context.Pipe()
                self._pipes.append(ours)
                self._processes.append(context.Process(target=_serve, args=(server, theirs, self._pipes), daemon=True))
                self._processes[-1].start()
                theirs.close()
            atexit.register(self.close)

    def ask(self, method: str, *arguments: Any) -> list[Any]:
        """What that method of each server returns. A `SattlError` in one is raised here."""
        if self._local is not None:
            return [getattr(self._local, method)(*arguments)]
        self._is_busy = True
        try:
            for pipe in self._pipes:
                pipe.send((method, arguments))
            answers = [pipe.recv() for pipe in self._pipes]
        except (EOFError, OSError):
            raise SattlError("a process that steps the environment has died. With --threads 1, none is used") from None
        self._is_busy = False
        for answer in answers:
            if isinstance(answer, SattlError):
                raise answer
        return answers

    def close(self) -> None:
        """Close the servers. One that is in the middle of a call is killed."""
        if self._local is not None:
            self._local.close()
        for pipe in self._pipes:
            with suppress(OSError):
                pipe.send(None)
            pipe.close()
        for process in self._processes:
            process.join(0 if self._is_busy else _SECONDS_TO_CLOSE)
            process.kill()
            process.join()
        atexit.unregister(self.close)


def _serve(server: Any, pipe: Connection, parents_pipes: list[Connection]) -> None:
    """Answer calls until told to stop, or until the parent dies, which closes the last other end of `pipe`."""
    for inherited in parents_pipes:
        inherited.close()
    for number in (signal.SIGINT, signal.SIGTERM):  # the trainer ends its update and saves, then ends this process
        signal.signal(number, signal.SIG_IGN)
    with suppress(EOFError, OSError):
        while call := pipe.recv():
            method, arguments = call
            try:
                answer = getattr(server, method)(*arguments)
            except SattlError as error:
                answer = SattlError(str(error))
            pipe.send(answer)
    server.close()
