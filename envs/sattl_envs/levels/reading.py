"""From a level's text to the level. Every mistake is reported with its line and column."""

import math
import re
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple, NoReturn

from sattl.errors import ParseError, suggestion
from sattl.formats.migrations import spell_out_slips
from sattl.logic.dialects import DIALECTS
from sattl.logic.languages import AnyFormula, parse_in
from sattl_envs.levels.level import AGENT, ARROWS, FLOOR, FORMAT, FORMULA_KEYS, WALL, Level, Pose, Terrain

_KEYS = ("world", *FORMULA_KEYS.values(), "seed", "actions", "under")
_LINE = re.compile(
    r"^[^\S\n]*(?://.*|(?P<key>\w+)[^\S\n]*:(?P<value>.*)|(?P<symbol>\S)[^\S\n]*=(?P<name>.*)|(?P<row>.*))$",
    re.MULTILINE,
)
_MOST_TEXT = 1 << 20  # characters


class _Text(NamedTuple):
    """A part of the file, and where it begins."""

    text: str
    at: int


def read_level(text: str, path: str, terrains: Mapping[str, Callable[[], Terrain]]) -> Level:
    """The level that `text` describes.

    Args:
        path: the file that it came from, for messages.
        terrains: by the name of each world, what gives its terrain.
    """
    return _Reader(text, path).level(terrains)


class _Reader:
    """Sorts a level's lines into fields, rows of the map and the legend, and then checks each against the world."""

    def __init__(self, text: str, path: str) -> None:
        self._text = text
        self._path = path
        self._fields: list[tuple[_Text, _Text]] = []
        self._legend: list[tuple[_Text, _Text]] = []
        self._rows: list[list[_Text]] = []

    def level(self, terrains: Mapping[str, Callable[[], Terrain]]) -> Level:
        self._split()
        if not (world := self._one("world")):
            self._fail(0, "the level names no world. Add a line such as: world: minecraft")
        self._require_known("world", world, terrains)
        terrain = terrains[world.text]()
        for key, _ in self._fields:
            self._require_known("key", key, [*_KEYS, *terrain.places])
        content = self._places(terrain) if terrain.places else self._grid(terrain)
        seed = self._one("seed")
        actions = self._one("actions")
        if seed and not (re.fullmatch("[0-9]{1,20}", seed.text) and int(seed.text) < 2**64):
            self._fail(seed.at, "a seed is a whole number, from 0 to 2^64 - 1")
        if actions:
            self._require_known("kind of actions", actions, ["sampled", "likeliest"])
        replay: dict[str, Any] = {
            "seed": seed and int(seed.text),
            "deterministic": bool(actions and actions.text == "likeliest"),
        }
        return Level(world=world.text, formula=self._formula(), **content, **replay)

    def _split(self) -> None:
        if len(self._text) > _MOST_TEXT:
            self._fail(0, f"a level has at most {_MOST_TEXT:,} characters")
        lines = [line for line in _LINE.finditer(self._text) if line.lastgroup and line[0].strip()]
        version = re.fullmatch(r"sattl\s+level\s+(\S+)", lines[0][0].strip(), re.IGNORECASE) if lines else None
        if not version:
            self._fail(lines[0].start() if lines else 0, f"a level begins with the line: sattl level {FORMAT}")
        if version[1] != str(FORMAT):
            self._fail(lines[0].start(), f"this sattl reads levels of format {FORMAT}. Upgrade sattl.")
        for line in lines[1:]:
            if line["key"]:
                self._fields.append((_Text(line["key"].lower(), line.start("key")), _part(line, "value")))
            elif line["symbol"]:
                self._legend.append((_part(line, "symbol"), _part(line, "name")))
            else:
                self._rows.append([_Text(cell[0], line.start() + cell.start()) for cell in re.finditer(r"\S", line[0])])

    def _formula(self) -> AnyFormula | None:
        texts = [(text, language) for language, key in FORMULA_KEYS.items() if (text := self._one(key))]
        if not texts:
            return None
        (given, language), *others = texts
        for other, _ in others:
            self._fail(other.at, "this is a second formula. Remove one.")
        try:
            return parse_in(spell_out_slips(given.text, language) if language in DIALECTS else given.text, language)
        except ParseError as error:
            self._fail(given.at + error.column - 1, error.cause)

    def _grid(self, terrain: Terrain) -> dict[str, Any]:
        self._require_rectangle(terrain)
        agents = ARROWS if terrain.turns else AGENT
        names = self._names(terrain)
        starts: list[Pose] = []
        cells = []
        for row, line in enumerate(self._rows):
            cells.append([names.get(cell.text, FLOOR) for cell in line])
            for column, (symbol, at) in enumerate(line):
                on_border = row in (0, len(self._rows) - 1) or column in (0, len(line) - 1)
                if symbol not in names and symbol not in agents:
                    walls = "" if terrain.walled else ", and there are no walls"
                    known = f"The agent is {' or '.join(agents)}{walls}"
                    self._fail(at, f"{symbol!r} is not in the legend. {known}. For an object, add: {symbol} = NAME")
                if terrain.walled and on_border and symbol != WALL:
                    self._fail(at, f"the map must have a wall all round. Put {WALL} here.")
                if symbol in agents:
                    if starts:
                        self._fail(at, "this is a second agent. Remove one.")
                    starts.append(Pose(row, column, agents.index(symbol) if terrain.turns else None))
        if not starts:
            self._fail(self._rows[0][0].at, f"the map has no agent. Mark its cell with {' or '.join(agents)}.")
        if under := self._one("under"):
            self._require_known("object", under, terrain.objects)
            cells[starts[0].row][starts[0].column] = under.text
        return {"cells": tuple(map(tuple, cells)), "start": starts[0]}

    def _require_rectangle(self, terrain: Terrain) -> None:
        if not self._rows:
            self._fail(len(self._text.rstrip()), "the level has no map. Draw one below its other lines.")
        widths = list(map(len, self._rows))
        sides = terrain.sides
        width = max(widths, key=widths.count)
        for line in self._rows:
            if len(line) != width:
                at = line[width].at if len(line) > width else line[-1].at + 1
                self._fail(at, f"this row has {len(line)} cells, and others have {width}. Make them equal.")
        if width not in sides or len(widths) not in sides:
            allowed = sides[0] if len(sides) == 1 else f"{sides[0]} to {sides[-1]}"
            self._fail(self._rows[0][0].at, f"the map is {width} by {len(widths)}, but its sides must be {allowed}")

    def _names(self, terrain: Terrain) -> dict[str, str]:
        """What each symbol stands for. An object whose name is one letter needs no line in the legend."""
        names: dict[str, str] = {}
        reserved = FLOOR + WALL + AGENT + (ARROWS if terrain.turns else "")
        for symbol, name in self._legend:
            if symbol.text in names or symbol.text in reserved:
                self._fail(symbol.at, f"{symbol.text!r} already has a meaning. Choose another symbol.")
            self._require_known("object", name, terrain.objects)
            names[symbol.text] = name.text
        plain = (FLOOR, WALL) if terrain.walled else (FLOOR,)
        return {name: name for name in (*plain, *terrain.objects)} | names

    def _places(self, terrain: Terrain) -> dict[str, Any]:
        for stray in [line[0] for line in self._rows] + [symbol for symbol, _ in self._legend] + self._all("under"):
            self._fail(stray.at, f"this world has no map. Its lines are: {', '.join(terrain.places)}")
        places = []
        for name, (count, meanings) in terrain.places.items():
            if len(values := self._all(name)) != count:
                at = values[-1].at if values else len(self._text.rstrip())
                self._fail(
                    at, f"the level needs {count} of the line '{name}: {' '.join(meanings)}', and has {len(values)}"
                )
            places += [(name, self._numbers(value, meanings, terrain.span)) for value in values]
        return {"places": tuple(places)}

    def _numbers(self, value: _Text, meanings: tuple[str, ...], span: tuple[float, float]) -> tuple[float, ...]:
        try:
            numbers = tuple(map(float, re.split(r",?\s+", value.text)))
        except ValueError:
            numbers = ()
        if len(numbers) != len(meanings) or not all(map(math.isfinite, numbers)):
            self._fail(value.at, f"expected the numbers {', '.join(meanings)}, written as 1.5 and apart by spaces")
        if min(numbers[:2]) < span[0] or max(numbers[:2]) > span[1]:
            self._fail(value.at, f"x and y must be from {span[0]} to {span[1]}")
        return numbers

    def _all(self, key: str) -> list[_Text]:
        return [value for name, value in self._fields if name.text == key]

    def _one(self, key: str) -> _Text | None:
        values = self._all(key)
        if len(values) > 1:
            self._fail(values[1].at, f"{key} is given twice. Remove one.")
        return values[0] if values else None

    def _require_known(self, kind: str, name: _Text, known: Collection[str]) -> None:
        if name.text not in known:
            self._fail(name.at, f"unknown {kind} {name.text!r}. {suggestion(name.text, known)}")

    def _fail(self, at: int, cause: str) -> NoReturn:
        raise ParseError(cause, self._text, at, self._path) from None


def _part(line: re.Match[str], group: str) -> _Text:
    return _Text(line[group].strip(), line.end(group) - len(line[group].lstrip()))
