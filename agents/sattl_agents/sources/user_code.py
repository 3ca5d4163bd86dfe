"""What a caller hands over that a run's folder cannot hold: an environment, a labeller, tasks that are objects.

A run keeps their names only to show them. Code is imported only for a name that was given in this call.
"""

from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from sattl.episodes.labelling import Labeller
from sattl.episodes.named_code import Maker, find_code
from sattl.episodes.tasks import Formulas
from sattl.errors import LimitError, SattlError
from sattl.logic.dialects import dialect_for, write_ltlf
from sattl.logic.languages import LTL, parse_in
from sattl.logic.ltl import Ltl
from sattl.logic.ltlf import Ltlf
from sattl.logic.ltlf_parser import parse_ltlf
from sattl.logic.syntax import Formula
from sattl.machines.catalogue import build_machine
from sattl.machines.graphs.reward_machine import RewardMachine
from sattl.machines.machine import Machine
from sattl.machines.rules import Rules
from sattl_agents.settings.worlds import READS_THE_ENVIRONMENT, SAMPLER, EnvSettings, WorldSettings
from sattl_envs.worlds.grid.tasks.families import WorldsOwn

AnyTasks = Formulas | WorldsOwn  # all that `World.open` takes as `formula`
GivenEnv = str | Maker | None  # a Gymnasium id, `module:function`, or that function
GivenLabeller = str | Labeller | None


class UserCode(NamedTuple):
    """The objects and the names of code that one call was given."""

    env: GivenEnv = None
    labeller: GivenLabeller = None
    formula: Any = None  # as the user gave it
    home: Path | None = None  # a folder in which modules are looked for, beside the working directory

    def tasks(self, settings: WorldSettings) -> Formulas | None:
        """The run's formula, list or sampler, if it has one."""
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

    def environment(self, settings: EnvSettings) -> tuple[Maker, Labeller | None]:
        """A function that makes the run's environment, and its labeller."""
        if needed := [name for name in ("env", "labeller") if getattr(settings, name) and getattr(self, name) is None]:
            flags = " ".join(f"--{name} {getattr(settings, name)!r}" for name in needed)
            raise SattlError(
                f"this run was made on your own environment, and nothing is imported because a folder names it. "
                f"Give its {' and '.join(needed)} again. It recorded: {flags}"
            )
        assert self.env  # a run on a user's environment records one, so it was needed
        return find_code(self.env, self.labeller, self.home)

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
    if (written := _as_text(formula)) is not None:
        return values | written, code
    return values | {"formula": None, "formula_object": _kind_of(formula)}, code._replace(formula=formula)


def _kind_of(formula: Any) -> str:
    """What a run records of a formula that has no text."""
    if callable(formula):
        return SAMPLER
    listed = formula if isinstance(formula, list | tuple) else [formula]
    machines = (one for one in listed if isinstance(one, RewardMachine | Machine))
    if any(build_machine(one, getattr(one, "rules", Rules())).kernel.functions for one in machines):
        return READS_THE_ENVIRONMENT
    return type(formula).__name__


def _as_text(formula: Any) -> dict[str, Any] | None:
    """The settings that state a formula or a list of them as text; or None, if no text would read back the same."""
    is_list = isinstance(formula, list | tuple)
    listed = formula if is_list else [formula]
    if formula is None or all(isinstance(one, str) for one in listed):
        return {}
    with suppress(LimitError):  # a formula can be too long to write
        if all(isinstance(one, Formula | str) for one in listed):
            return {"formula": list(map(str, listed)) if is_list else str(formula), "ltlf": None}
        if all(isinstance(one, Ltl) for one in listed):
            return {"formula": list(map(str, listed)) if is_list else str(formula), "ltlf": LTL}
        if all(isinstance(one, Ltlf) for one in listed):
            dialect = dialect_for(*listed)
            texts = [write_ltlf(one, dialect) for one in listed]
            if all(parse_ltlf(text, dialect) is one for text, one in zip(texts, listed, strict=True)):
                return {"formula": texts if is_list else texts[0], "ltlf": dialect}
    return None


def parsed(formula: Any, language: str | None) -> Any:
    """A formula or a list of them, with any text parsed in `language`, as `parse_in` takes that."""
    if isinstance(formula, str):
        return parse_in(formula, language)
    return [parsed(one, language) for one in formula] if isinstance(formula, list | tuple) else formula


def _name(setting: str, value: object) -> str:
    """The text by which a run records an environment or a labeller."""
    if isinstance(value, str):
        return value
    if not callable(value):
        wanted = "a Gymnasium id, or a function that makes an environment" if setting == "env" else "a function"
        raise SattlError(f"{setting} must be {wanted}, not {type(value).__name__}")
    named = value if hasattr(value, "__qualname__") else type(value)
    return f"{named.__module__}:{named.__qualname__}"
