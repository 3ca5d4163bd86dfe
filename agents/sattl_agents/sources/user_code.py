"""What a caller hands over that a run's folder cannot hold: an environment, a labeller, tasks that are objects.

A run keeps their names only to show them. Code is imported only for a name that was given in this call.
"""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium

from sattl.episodes.labelling import Labeller
from sattl.errors import LimitError, SattlError, suggestion
from sattl.logic.dialects import dialect_for, write_ltlf
from sattl.logic.ltlf import Ltlf
from sattl.logic.ltlf_parser import parse_ltlf
from sattl.logic.parser import parse
from sattl.logic.syntax import Formula
from sattl_agents.settings.worlds import EnvSettings, WorldSettings

SAMPLER = "sampler"


class UserCode(NamedTuple):
    """`env` and `labeller` are functions or their names; `env` may be a Gymnasium id."""

    env: Any = None
    labeller: Any = None
    formula: Any = None
    home: Path | None = None  # a folder in which modules are looked for, beside the working directory

    def tasks(self, settings: WorldSettings) -> Any:
        """The run's formula, list or sampler."""
        if settings.formula_object:
            if self.formula is None:
                raise SattlError(
                    f"this run's formula was a {settings.formula_object}, which it cannot store. Pass formula=."
                )
            return self.formula
        stored = parsed(settings.formula, settings.ltlf)
        if self.formula is not None and parsed(self.formula, settings.ltlf) != stored:
            raise SattlError(f"this run's formula is {settings.formula!r}, and cannot change. Leave out formula.")
        return stored

    def environment(self, settings: EnvSettings) -> tuple[Callable[[], gymnasium.Env], Labeller | None]:
        """A function that makes the run's environment, and its labeller."""
        if needed := [name for name in ("env", "labeller") if getattr(settings, name) and getattr(self, name) is None]:
            flags = " ".join(f"--{name} {getattr(settings, name)!r}" for name in needed)
            raise SattlError(
                f"this run was made on your own environment, and nothing is imported because a folder names it. "
                f"Give its {' and '.join(needed)} again. It recorded: {flags}"
            )
        if isinstance(self.env, str) or isinstance(self.labeller, str):  # find modules as `python` itself would
            folders = [str(path.resolve()) for path in (Path(), self.home) if path]
            sys.path += [folder for folder in dict.fromkeys(folders) if folder not in sys.path]
        make = _maker(self.env) if isinstance(self.env, str) else self.env
        return make, imported(self.labeller) if isinstance(self.labeller, str) else self.labeller

    def refuse_environment(self, world: str) -> None:
        """Refuse an environment or a labeller, for a run in one of our worlds."""
        if self.env is not None or self.labeller is not None:
            raise SattlError(f"env and labeller are for your own environments, and this is {world}")


def split_settings(keywords: dict[str, Any]) -> tuple[dict[str, Any], UserCode]:
    """The keywords of `train` with every object replaced by text, and those objects."""
    values = dict(keywords)
    code = UserCode(values.get("env"), values.get("labeller"))
    for name, value in (("env", code.env), ("labeller", code.labeller)):
        if value is not None:
            values[name] = _name(name, value)
    if isinstance(values.get("atoms"), set | frozenset):
        values["atoms"] = sorted(values["atoms"])
    formula = values.get("formula")
    listed: Any = formula if isinstance(formula, list | tuple) else [formula]
    if formula is None or all(isinstance(one, str) for one in listed):
        return values, code
    with suppress(LimitError):
        if all(isinstance(one, Ltlf) for one in listed) or all(isinstance(one, Formula | str) for one in listed):
            dialect = dialect_for(*listed) if isinstance(listed[0], Ltlf) else None
            texts = [write_ltlf(one, dialect) if dialect else str(one) for one in listed]
            if not dialect or all(map(lambda text, one: parse_ltlf(text, dialect) is one, texts, listed)):
                return values | {"formula": texts if listed is formula else texts[0], "ltlf": dialect}, code
    return values | {
        "formula": None,
        "formula_object": SAMPLER if callable(formula) else type(formula).__name__,
    }, code._replace(formula=formula)


def parsed(formula: Any, dialect: str | None) -> Any:
    """A formula or a list of them, with any text parsed as LTLf in `dialect`, or else as SATTL."""
    if isinstance(formula, str):
        return parse_ltlf(formula, dialect) if dialect else parse(formula)
    return [parsed(one, dialect) for one in formula] if isinstance(formula, list | tuple) else formula


def imported(name: str) -> Any:
    """The object that `module:function` names."""
    module, _, attributes = name.partition(":")
    if not names_function(name):
        raise SattlError(f"{name!r} names no function. Write module:function, as in my_world:labeller for my_world.py.")
    try:
        found = import_module(module)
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


def names_function(name: str) -> bool:
    """Whether it is `module:function`, and not an id such as `Taxi-v4` or `module:Maze-v0`."""
    module, _, attributes = name.partition(":")
    return all(part.isidentifier() for part in (*module.split("."), *attributes.split(".")))


def _maker(name: str) -> Callable[[], gymnasium.Env]:
    """From `module:function`, or from an id that Gymnasium knows."""
    if names_function(name):
        return imported(name)
    if name.startswith(("MiniGrid-", "BabyAI-")):
        import_module("minigrid")
    return partial(gymnasium.make, name)


def _name(setting: str, value: Any) -> str:
    if isinstance(value, str):
        return value
    if not callable(value):
        wanted = "a Gymnasium id, or a function that makes an environment" if setting == "env" else "a function"
        raise SattlError(f"{setting} must be {wanted}, not {type(value).__name__}")
    named = value if hasattr(value, "__qualname__") else type(value)
    return f"{named.__module__}:{named.__qualname__}"
