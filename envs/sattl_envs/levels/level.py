"""A level, and its text. docs/levels.md describes the format."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from string import ascii_letters, digits
from typing import NamedTuple

from sattl.display.notebook import html_grid, html_table, html_text
from sattl.files import write_atomically
from sattl.formats.migrations import LEVEL, VERSIONS
from sattl.logic.languages import LTL, AnyFormula, language_of

FORMAT = VERSIONS[LEVEL]
FORMULA_KEYS = {None: "formula", "spot": "ltlf", "ltlf2dfa": "ltlf2dfa", LTL: "ltl"}  # by language
FLOOR = "."  # this and the next stand for themselves, in `cells` as in the text
WALL = "#"
AGENT = "@"  # one that does not turn
ARROWS = "^>v<"  # one that does, by its heading
_SYMBOLS = (ascii_letters + digits).replace("v", "") + "".join(map(chr, range(0x3B1, 0x3CA))) + "ΓΔΘΛΞΠΣΦΨΩ"

Cells = tuple[tuple[str, ...], ...]


class Pose(NamedTuple):
    """Where an agent stands in a grid, counted from the top left, and which way it faces if it can turn."""

    row: int
    column: int
    heading: int | None = None  # 0 is north, and so on clockwise


class Terrain(NamedTuple):
    """What a world allows in a level."""

    objects: tuple[str, ...] = ()  # of a grid
    sides: range = range(0)  # how many rows and columns it can have
    walled: bool = False  # it has a wall all round, and may have more; otherwise it has none
    turns: bool = False  # the agent has a heading
    places: Mapping[str, tuple[int, tuple[str, ...]]] = {}  # in a continuous world: how many of each, and its numbers
    span: tuple[float, float] = (0.0, 0.0)  # the least and the greatest x or y there


@dataclass(frozen=True, kw_only=True)
class Level:
    """Where an episode begins. `parse_level` and `load_level` read one, and `str` gives its text.

    Attributes:
        world: the name of its world.
        cells: in a grid, by row and column: an object's name, "." for floor or "#" for a wall.
        start: in a grid, the agent's row, column and heading.
        places: in a continuous world, each thing's name and numbers; the agent is called `start`.
        formula: the episode's task, if the level has one.
        seed: what an agent's sampled actions are drawn from, when `sattl run` plays it.
        deterministic: whether the agent then takes its likeliest action instead.
    """

    world: str
    cells: Cells = ()
    start: Pose | None = None
    places: tuple[tuple[str, tuple[float, ...]], ...] = ()
    formula: AnyFormula | None = None
    seed: int | None = None
    deterministic: bool = False

    @property
    def size(self) -> int:
        """The longer side of its map, or 0 if it has none."""
        return max(len(self.cells), *map(len, self.cells[:1]), 0)

    @property
    def objects(self) -> dict[tuple[int, int], str]:
        """By row and column."""
        return {
            (r, c): name for r, row in enumerate(self.cells) for c, name in enumerate(row) if name not in FLOOR + WALL
        }

    def save(self, path: Path | str) -> None:
        """Write its text to `path`, which should end in `.level`."""
        write_atomically(Path(path), str(self).encode())

    def __str__(self) -> str:
        fields = {
            "world": self.world,
            FORMULA_KEYS[language_of(self.formula)]: self.formula,
            "seed": self.seed,
            "actions": "likeliest" if self.deterministic else None,
            "under": self.start and self.objects.get(self.start[:2]),
        }
        lines = [f"sattl level {FORMAT}", *(f"{key}: {value}" for key, value in fields.items() if value is not None)]
        lines += [f"{name}: {' '.join(map(str, numbers))}" for name, numbers in self.places]
        return "\n".join([*lines, *self._drawing()]).rstrip() + "\n"

    def _repr_html_(self) -> str:
        """In a notebook: its grid, with each object's name, or else a table of its places."""
        title = html_text(f"Level of {self.world}" + (f", under {self.formula}" if self.formula else ""))
        if self.start is None:
            rows = [(name, ", ".join(f"{number:.3g}" for number in numbers)) for name, numbers in self.places]
            return title + html_table(("thing", "x, y and any heading"), rows)
        cells = [[name.replace("_", " ").strip(FLOOR + WALL) for name in row] for row in self.cells]
        row, column, heading = self.start
        cells[row][column] += " ●" if heading is None else f" {'▲▶▼◀'[heading]}"
        return title + html_grid(cells, [[name == WALL for name in row] for row in self.cells])

    def _drawing(self) -> list[str]:
        """The lines of the map and of its legend. An object's symbol is the first letter of its name that is free."""
        if self.start is None:
            return []
        symbols = {FLOOR: FLOOR, WALL: WALL}
        for name in sorted({name for place, name in self.objects.items() if place != self.start[:2]}):
            noun = name.rpartition("_")[2]
            options = noun[0] + noun[0].upper() + name + _SYMBOLS
            symbols[name] = next(one for one in options if one in _SYMBOLS and one not in symbols.values())
        rows = [[symbols.get(name, FLOOR) for name in row] for row in self.cells]
        rows[self.start.row][self.start.column] = AGENT if self.start.heading is None else ARROWS[self.start.heading]
        return [
            "",
            *map("".join, rows),
            "",
            *(f"{symbol} = {name}" for name, symbol in symbols.items() if symbol != name),
        ]
