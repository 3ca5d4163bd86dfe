"""Groups of a user's environments, in this process or each in one of its own."""

import multiprocessing
import os
import signal
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import pairwise
from typing import Any

import gymnasium
from gymnasium.vector import AsyncVectorEnv

from sattl.errors import SattlError


class Processes:
    """`make` gives the group for a share of `count` environments. A group has `close()`."""

    def __init__(self, make: Callable[[slice], Any], count: int, processes: int) -> None:
        bounds = pairwise(count * index // processes for index in range(processes + 1))
        self._groups = [make(slice(*bound)) for bound in bounds]
        self._hosts, self._unanswered = None, False
        if processes > 1:
            self._hosts = AsyncVectorEnv([partial(_Host, group) for group in self._groups], context="fork")

    def ask(self, method: str, argument: Any) -> list[Any]:
        """What that method of each group returns."""
        if self._hosts is None:
            return [getattr(self._groups[0], method)(argument)]
        self._unanswered = True
        try:
            answers = self._hosts.call("serve", method, argument)
        except (EOFError, OSError):
            raise SattlError("a process that steps the environment has died. With --threads 1, none is used") from None
        self._unanswered = False
        for answer in answers:
            if isinstance(answer, SattlError):
                raise answer
        return list(answers)

    def close(self) -> None:
        if self._hosts is None:
            self._groups[0].close()
            return
        if not self._unanswered:
            with suppress(EOFError, OSError):
                self._hosts.close()
        for process in self._hosts.processes:
            process.kill()
            process.join()
        self._hosts.closed = True


class _Host(gymnasium.Env):
    """Holds a group in a process of an `AsyncVectorEnv`. A process per copy would spend its time on messages."""

    observation_space = action_space = gymnasium.spaces.Discrete(1)

    def __init__(self, group: Any) -> None:
        self._group, self._trainer = group, os.getppid()

    def serve(self, method: str, argument: Any) -> Any:
        """An error comes back as a value, since the vector environment would print a traceback for it."""
        for number in (signal.SIGINT, signal.SIGTERM):  # the trainer ends its update and saves, then ends this process
            signal.signal(number, signal.SIG_IGN)
        try:
            return getattr(self._group, method)(argument)
        except SattlError as error:
            return SattlError(str(error))

    def close(self) -> None:
        self._group.close()
        if multiprocessing.parent_process() and os.getppid() != self._trainer:  # killed: nobody would read a traceback
            os._exit(0)
