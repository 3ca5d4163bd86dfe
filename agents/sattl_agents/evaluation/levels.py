"""A user's own levels, as the episodes of an evaluation."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from sattl.errors import SattlError
from sattl.logic.languages import AnyFormula
from sattl.logic.parser import parse
from sattl_agents.sources.user_code import AnyTasks
from sattl_envs.levels.level import Level
from sattl_envs.worlds import WORLDS
from sattl_envs.worlds.lookup import load_level, parse_level

GivenLevels = Path | str | Level | Sequence[Path | str | Level]  # a folder, a file or a level, or a list of those


def levels_to_score(given: GivenLevels, formula: AnyTasks) -> list[tuple[str, Level]]:
    """Each level with its name, under `formula` or else its own. One that cannot be played is refused by its name."""
    formula = parse(formula) if isinstance(formula, str) else formula
    if not isinstance(formula, AnyFormula | None):
        raise SattlError("levels are played under their own formulas, or under one that you give. Leave out the rest.")
    named = []
    for number, one in enumerate(given if isinstance(given, list | tuple) else [given], 1):
        if isinstance(one, Level):
            named.append((f"level {number}", parse_level(str(one))))
        elif isinstance(one, Path | str):
            named += [(str(path), load_level(path)) for path in _files(Path(one))]
        else:
            raise SattlError(f"levels must be a folder, or a list of levels and their files; not {type(one).__name__}")
    if not named:
        raise SattlError("the list of levels is empty")
    named = [(name, replace(level, formula=formula or level.formula)) for name, level in named]
    first_name, first = named[0]
    for name, level in named:
        if level.world != first.world:
            raise SattlError(f"{name} is of {level.world}, but {first_name} is of {first.world}. Score them apart.")
        if level.formula is None:
            raise SattlError(f"{name} has no formula. Add a line 'formula: ...', or give one for all the levels.")
        try:
            WORLDS[level.world].open_levels([level]).close()
        except SattlError as error:
            raise SattlError(f"{name}: {error}") from None
    return named


def _files(path: Path) -> list[Path]:
    """A file itself, or the levels in a folder and in those below it, in order. Hidden files are left out."""
    if not path.is_dir():
        return [path]
    found = (file for file in path.rglob("*") if file.suffix.lower() == ".level" and file.is_file())
    if files := sorted(file for file in found if not any(part[0] == "." for part in file.relative_to(path).parts)):
        return files
    raise SattlError(f"{path} has no levels. Their names end in .level.")
