"""Finds the world that a formula or a level's text is for."""

from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path

from sattl.errors import SattlError
from sattl.files import read_text
from sattl_envs.levels.level import Level
from sattl_envs.levels.reading import read_level
from sattl_envs.worlds.world import WORLDS


def likeliest_world(atoms: Sequence[str]) -> str:
    """The name of the world that has most of these atoms, or else most that are spelt nearly so."""

    def matches(name: str) -> list[int]:
        known = WORLDS[name].atoms
        return [sum(bool(get_close_matches(atom, known, 1, cutoff)) for atom in atoms) for cutoff in (1, 0.7)]

    return max(WORLDS, key=matches)


def load_level(path: Path | str) -> Level:
    """The level in the file at `path`."""
    return _read(read_text(path), str(path))


def parse_level(text: str) -> Level:
    """The level that `text` describes, as in a `.level` file."""
    if not isinstance(text, str):
        raise SattlError(f"a level's text must be a string, not {type(text).__name__}")
    return _read(text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"), "")


def given_levels(given: object, world: str, count: int) -> list[Level]:
    """The levels for `count` episodes, from the option `level` of a reset: none, one for all, or one for each."""
    if given is None:
        return []
    if not isinstance(given, list | tuple):
        return [_checked(given, world)] * count
    if len(given) != count:
        raise SattlError(
            f"give one level, or one for each of the {count} environments that are reset; not {len(given)}"
        )
    return [_checked(one, world) for one in given]


def _checked(given: object, world: str) -> Level:
    """A level that was made in Python is checked as its text would be."""
    if not isinstance(given, Level | Path | str):
        raise SattlError(f"a level is a Level or the path of its file, not {type(given).__name__}")
    level = parse_level(str(given)) if isinstance(given, Level) else load_level(given)
    if level.world != world:
        raise SattlError(f"this is a level of {level.world}, not of {world}")
    return level


def _read(text: str, path: str) -> Level:
    return read_level(text, path, {name: world.terrain for name, world in WORLDS.items()})
