"""Traces as JSON or JSON Lines. A step is a list of atoms or an object; a list of steps is a trace."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, groupby
from typing import Any, NamedTuple

from sattl.errors import TraceError
from sattl.logic.labels import Label
from sattl.traces.cells import brief
from sattl.traces.columns import Columns, Options
from sattl.traces.episodes import Timeline, gathered
from sattl.traces.items import Item, Start
from sattl.traces.json_stream import Bracket, Twice, read_values
from sattl.traces.names import Names
from sattl.traces.rows import compared_column, label_reader, tests_of

_SHAPE = 'A trace is a list of steps, each a list of atoms or an object such as {"key": true}.'
_MOST_LAYOUTS = 1024


class _Layout(NamedTuple):
    """How to read the objects that have some keys."""

    columns: Columns
    read: Callable[[Sequence[Any]], Label]
    events: int | None
    used: set[int]
    has_atoms: bool


def read_json_trace(chunks: Iterator[str], names: Names, options: Options) -> Iterator[Item]:
    reader = _Reader(names, options)
    try:
        for number, group in groupby(_steps(read_values(chunks)), lambda pair: pair[0]):
            yield from reader.read((step for _, step in group), number)
    except TraceError as error:
        raise TraceError(f"step {reader.count + 1}: {error}") from None
    if reader.unmet:
        raise TraceError(f"no step has the key {min(reader.unmet)!r}")


def _steps(values: Iterable[Any]) -> Iterator[tuple[int, Any]]:
    """Each step, after the number of the list that it is in, or 0.

    An object with a list of `steps`, such as `sattl run --json` writes, stands for that list.
    """
    depth, lists, step_depth, opened = 0, 0, None, False
    for value in values:
        if isinstance(value, Bracket):
            depth, opened = depth + (1 if value is Bracket.OPEN else -1), True
            continue
        is_trace = isinstance(value, dict) and isinstance(value.get("steps"), list)
        step_depth = depth + is_trace if step_depth is None else step_depth
        if depth + is_trace != step_depth or step_depth > 2 or (is_trace and not value["steps"]):
            raise TraceError(f"steps and traces are mixed, or a trace is empty. {_SHAPE}")
        lists, opened = lists + (opened or is_trace), False
        for step in value["steps"] if is_trace else [value]:
            yield lists, step


class _Reader:
    def __init__(self, names: Names, options: Options) -> None:
        self.names, self.options, self.count = names, options, 0
        self.unmet = set(filter(None, options.done))  # a step may leave these out
        self._listed = lru_cache(maxsize=4096, typed=True)(self._noticed)
        self._layouts: dict[tuple[str, ...], _Layout] = {}

    def read(self, steps: Iterator[Any], number: int) -> Iterator[Item]:
        """The steps of one list, or of a file that has none."""
        first, timeline = next(steps), Timeline(self.names)
        layout = self._layout(first) if isinstance(first, dict) else None
        items = self._items(chain([first], steps), timeline)
        if layout and layout.columns.episode:
            items = gathered(items)
        elif number:
            name = (("trace", str(number)),)
            items = chain(
                [Start(0, name)], (i._replace(name=name + i.name) if isinstance(i, Start) else i for i in items)
            )
        yield from items
        if layout and not number:
            timeline.warn_of_merging(layout.columns, self.options, is_log=layout.events is not None, used=layout.used)

    def _items(self, steps: Iterable[Any], timeline: Timeline) -> Iterator[Item]:
        for step in steps:
            if isinstance(step, dict):
                layout, row = self._layout(step), list(step.values())
                for index in layout.used:
                    row[index] = _cell(layout.columns.names[index], row[index], index == layout.events)
                if not layout.has_atoms:
                    self._require_no_atoms(step)
                if start := timeline.place(layout.columns, row):
                    yield start
                yield layout.read(row)
            elif isinstance(step, list):
                try:
                    label = self._listed(*step)
                except TypeError:  # it holds a list or an object, which cannot be remembered
                    label = _listed(step)
                yield label
            else:
                raise TraceError(f"{brief(str(step))} stands where a step belongs. {_SHAPE}")
            self.count += 1

    def _noticed(self, *names: Any) -> Label:
        self.names.notice(label := _listed(names))
        return label

    def _layout(self, record: dict[str, Any]) -> _Layout:
        keys = tuple(record)
        if keys not in self._layouts:
            if len(self._layouts) == _MOST_LAYOUTS:
                self._layouts.clear()
            self._layouts[keys] = self._lay_out(keys, record)
        return self._layouts[keys]

    def _lay_out(self, keys: tuple[str, ...], record: dict[str, Any]) -> _Layout:
        names, options = self.names, self.options
        columns = Columns(keys, [_text(value) for value in record.values()], names.atoms, options)
        columns.require([name for name in options.named if name not in options.done])
        self.unmet -= set(keys)
        events = columns.events[0] if len(columns.events) == 1 else None
        tests = tests_of(columns, names.atoms, events, options)
        if events is not None and not options.events:
            value = record[keys[events]]
            is_names = all(type(name) is str for name in (value if isinstance(value, list) else [value or ""]))
            if isinstance(value, bool) or (tests and (len(tests) == len(names.atoms) or not is_names)):
                events = None
        for atom in names.atoms.difference(tests):
            if column := compared_column(atom):
                names.warn(atom, f"where a step has no {column!r}, {atom!r} is taken for a plain name.")
        names.notice([*tests, *(keys[index] for index in columns.unused if events is None)])
        used = {*columns.episode, *columns.ends, *columns.clock, *(test.column for test in tests.values())}
        used |= set() if events is None else {events}
        read = label_reader(columns, tests, events, names, options)
        return _Layout(columns, read, events, used, bool(tests) or events is not None)

    def _require_no_atoms(self, record: dict[str, Any]) -> None:
        """In an object that would be an empty step, an atom anywhere else means that it is being misread."""
        for key, value in record.items():
            pending = [value]
            while pending:
                if isinstance(part := pending.pop(), str) and part in self.names.atoms:
                    raise TraceError(
                        f"cannot tell what {brief(key)} is. If it names the events, pass --column. {_SHAPE}"
                    )
                pending += [*part, *part.values()] if isinstance(part, dict) else part if isinstance(part, list) else []
            if isinstance(value, list | dict):
                self.names.warn(
                    "nested", f"an object with none of the atoms is an empty step; {brief(key)} is not read."
                )


def _cell(key: str, value: Any, is_events: bool) -> str | Label:
    if isinstance(value, Twice):
        raise TraceError(f"the key {brief(key)} appears twice, with different values")
    if is_events and isinstance(value, list):
        return _listed(value)
    if is_events and isinstance(value, dict | bool):
        raise TraceError("events must be a name or a list of names. From pandas, save with orient='records'.")
    return _text(value)


def _text(value: Any) -> str:
    return "" if value is None else json.dumps(value)[:80] if isinstance(value, list | dict) else str(value)


def _listed(names: Sequence[Any]) -> Label:
    if any(type(name) is not str for name in names):
        raise TraceError(f"a list of atoms holds something that is not a name. {_SHAPE}")
    return frozenset(names)
