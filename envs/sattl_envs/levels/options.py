"""The option `level` of an environment's `reset`."""

from dataclasses import replace
from typing import Any

from sattl.errors import SattlError
from sattl.logic.ltlf import Ltlf
from sattl.logic.parser import parse
from sattl.logic.syntax import Formula
from sattl_envs.levels.level import Level
from sattl_envs.levels.reading import checked_level


def given_levels(given: Any, world: str, formula: Any, count: int) -> list[Level]:
    """One for each of `count` episodes, if any is given. An environment's one `formula` comes before theirs."""
    if given is None:
        return []
    if isinstance(given, list | tuple) and len(given) != count:
        raise SattlError(
            f"give one level, or one for each of the {count} environments that are reset; not {len(given)}"
        )
    levels = [checked_level(one, world) for one in (given if isinstance(given, list | tuple) else [given])]
    if isinstance(formula, str | Formula | Ltlf):
        levels = [replace(level, formula=parse(formula) if isinstance(formula, str) else formula) for level in levels]
    return levels * (count // len(levels)) if levels else []
