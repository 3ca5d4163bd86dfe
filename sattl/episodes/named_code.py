"""Finds a user's environment and labeller by the names that they were given as, and reports their errors."""

import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import gymnasium

from sattl.episodes.labelling import Labeller
from sattl.errors import SattlError, suggestion

Maker = Callable[[], gymnasium.Env]


def find_code(
    env: str | Maker, labeller: str | Labeller | None, home: Path | None = None
) -> tuple[Maker, Labeller | None]:
    """A function that makes the environment, and its labeller. Never pass it a name that sattl stored.

    Args:
        env: a Gymnasium id, `module:function`, or that function.
        labeller: `module:function`, or that function.
        home: a folder in which modules are looked for, beside the working directory.
    """
    if isinstance(env, str) or isinstance(labeller, str):  # find modules as `python` itself would
        folders = [str(path.resolve()) for path in (Path(), home) if path]
        sys.path += [folder for folder in dict.fromkeys(folders) if folder not in sys.path]
    return _maker(env) if isinstance(env, str) else env, _imported(labeller) if isinstance(labeller, str) else labeller


@contextmanager
def running(what: str) -> Iterator[None]:
    """Turns an exception in a user's code into an error that says where it arose."""
    try:
        yield
    except SattlError:
        raise
    except (Exception, SystemExit) as error:
        raise blame(what, error) from error


def blame(what: str, error: BaseException) -> SattlError:
    """The error that says where in a user's code an exception arose."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return SattlError(
        f"{what} raised {type(error).__name__}: {error} ({Path(frame.filename).name}, line {frame.lineno})"
    )


def _imported(name: str) -> Callable[..., Any]:
    """The object that `module:function` names."""
    module, _, attributes = name.partition(":")
    if not _names_function(name):
        raise SattlError(f"{name!r} names no function. Write module:function, as in my_world:labeller for my_world.py.")
    try:
        found: object = import_module(module)
    except Exception as error:
        raise SattlError(f"cannot import {module}, for {name}: {type(error).__name__}: {error}") from error
    for attribute in attributes.split("."):
        if not hasattr(found, attribute):
            known = [known for known in [*dir(found), *getattr(found, "__all__", ())] if not known.startswith("_")]
            raise SattlError(f"{module} has no {attributes!r}. {suggestion(attribute, known)}")
        found = getattr(found, attribute)
    if not callable(found):
        raise SattlError(f"{name} must be a function, not {type(found).__name__}")
    return found


def _names_function(name: str) -> bool:
    """Whether it is `module:function`, and not an id such as `Taxi-v4` or `module:Maze-v0`."""
    module, _, attributes = name.partition(":")
    return all(part.isidentifier() for part in (*module.split("."), *attributes.split(".")))


def _maker(name: str) -> Maker:
    """From `module:function`, or from an id that Gymnasium knows."""
    if _names_function(name):
        return _imported(name)
    if name.startswith(("MiniGrid-", "BabyAI-")):
        import_module("minigrid")
    return partial(gymnasium.make, name)
