"""Traces as JSON or JSON Lines, streamed. A step is a list of atoms or an object; a list of steps is a trace."""

from collections.abc import Iterable, Iterator
from typing import Any

import ijson

from sattl.errors import TraceError
from sattl.logic.labels import Label
from sattl.traces.cells import EVENT_COLUMNS, Item, Names, column_key, truth
from sattl.traces.records import Timeline, event_label

Events = Iterator[tuple[str, Any]]
_SHAPE = 'A trace is a list of steps, each a list of atoms or an object such as {"key": true}.'


def read_json_trace(chunks: Iterable[str], names: Names, column: str | None) -> Iterator[Item]:
    steps = _Steps(names, column)
    try:
        yield from steps.read(_events(chunks))
    except ijson.JSONError as error:
        cause = " ".join(str(error).split("\n")[:2]).split()
        raise TraceError(f"this is not valid JSON, after step {steps.count}: {' '.join(cause)}") from None
    except TraceError as error:
        raise TraceError(f"step {steps.count + 1}: {error}") from None


def _events(chunks: Iterable[str]) -> Events:
    events = ijson.sendable_list()
    parser = ijson.basic_parse_coro(events, multiple_values=True)
    for chunk in chunks:
        parser.send(chunk.encode())
        yield from events
        events.clear()
    parser.close()
    yield from events


class _Steps:
    def __init__(self, names: Names, column: str | None) -> None:
        self.names, self.column, self.count = names, column, 0
        self.timeline: Timeline | None = None

    def read(self, events: Events) -> Iterator[Item]:
        """An array whose first member is an array or an object is a container; any other is a step."""
        depth = traces = 0
        step_depth: int | None = None
        in_trace = False
        for event, value in events:
            if event == "end_array":
                depth, in_trace, self.timeline = depth - 1, False, None
                continue
            while event == "start_array":
                event, value = next(events)
                if event not in ("start_array", "start_map"):
                    items: list[Item] = [self._listed(event, value, events)]
                    break
                depth += 1
            else:
                if event != "start_map":
                    raise TraceError(f"{value!r} stands where a step belongs. {_SHAPE}")
                items = self._mapped(events)
            if step_depth is None:
                step_depth = depth
            if depth != step_depth or depth > 2:
                raise TraceError(f"steps and traces are mixed, or a trace is empty. {_SHAPE}")
            if depth and not in_trace:
                in_trace, traces = True, traces + 1
                yield from [] if isinstance(items[0], str) else [f"trace {traces}"]
            self.count += 1
            yield from items

    def _listed(self, event: str, value: Any, events: Events) -> Label:
        atoms = []
        while event == "string":
            atoms.append(value)
            event, value = next(events)
        if event != "end_array":
            raise TraceError(f"a list of atoms holds something that is not a name. {_SHAPE}")
        self.names.notice(atoms)
        return frozenset(atoms)

    def _mapped(self, events: Events) -> list[Item]:
        record = _read_object(events)
        if self.timeline is None:
            self.timeline = Timeline((key for key in record if key != self.column), self.names.atoms)
        name = self.timeline.begins(tuple(str(record.get(key, "")) for key in self.timeline.episode_columns))
        for key in self.timeline.clock_columns:
            self.timeline.tick(str(record.get(key, "")))
        return [name, self._label(record)] if name else [self._label(record)]

    def _label(self, record: dict[str, Any]) -> Label:
        atoms = self.names.atoms
        if self.column and self.column not in record:
            raise TraceError(f"the object has no key {self.column!r}")
        if self.column or atoms.isdisjoint(record):
            keys = [self.column] if self.column else [key for key in record if column_key(key) in EVENT_COLUMNS]
            if len(keys) == 1 and not isinstance(record[keys[0]], bool):
                return self._events(record[keys[0]])
            for key, value in record.items():
                if isinstance(value, list | dict) or value in atoms:
                    raise TraceError(
                        f"cannot tell what {key!r} is. If it names the events, pass --column {key}. {_SHAPE}"
                    )
        for atom in atoms.intersection(record):
            if truth(str(record[atom])) is None:
                pandas = " From pandas, save with orient='records'." * isinstance(record[atom], dict)
                raise TraceError(f"the atom {atom!r} must be true or false, not {str(record[atom])[:40]}.{pandas}")
        self.names.notice(record)
        return frozenset(atom for atom in atoms.intersection(record) if truth(str(record[atom])))

    def _events(self, value: Any) -> Label:
        if isinstance(value, list) and all(isinstance(name, str) for name in value):
            self.names.notice(value)
            return frozenset(value)
        if value is not None and not isinstance(value, str):
            raise TraceError("events must be a name or a list of names. From pandas, save with orient='records'.")
        return event_label(value or "", self.names)


def _read_object(events: Events) -> dict[str, Any]:
    record: dict[str, Any] = {}
    for event, key in events:
        if event == "end_map":
            break
        builder, depth = ijson.ObjectBuilder(), 0
        for event, value in events:
            builder.event(event, value)
            depth += event.startswith("start") - event.startswith("end")
            if depth > 50:
                raise TraceError(f"{key!r} is nested too deeply. {_SHAPE}")
            if not depth:
                break
        if record.setdefault(key, builder.value) != builder.value:
            raise TraceError(f"the key {key!r} appears twice, with different values")
    return record
