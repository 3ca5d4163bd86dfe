"""Lets threads take turns at an object whose compiled loops run without the GIL."""

import os
import threading
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast
from weakref import WeakSet

Method = TypeVar("Method", bound=Callable[..., Any])


class Turns:
    """A lock that is free again in a copy, and in a forked process."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        _ALL.add(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return Turns, ()


def in_turn(method: Method) -> Method:
    """Makes a method hold the lock of its object's `_turns`, which is a `Turns`."""

    @wraps(method)
    def locked(self: Any, *arguments: Any, **keywords: Any) -> Any:
        with self._turns.lock:
            return method(self, *arguments, **keywords)

    return cast(Method, locked)


def _free_all() -> None:
    """A forked process has none of the threads that held the locks."""
    for turns in _ALL:
        turns.lock = threading.RLock()


_ALL: WeakSet[Turns] = WeakSet()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_free_all)
