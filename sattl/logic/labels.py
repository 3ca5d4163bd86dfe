"""A label is the set of atoms that hold at one step; a trace is a sequence of labels."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import compress, product
from typing import Any

from sattl.errors import TraceError
from sattl.logic.syntax import quote

Label = frozenset[str]
Trace = Iterable[Iterable[str]]

FOR_CHANCES = "For labels that are only probable, use sattl.BeliefMonitor or sattl.BeliefWrapper."

# In each, the concrete types come first, since they are the quicker to test for.
_TEXTS = (str, bytes)
_MAPPINGS = (dict, Mapping)
_COLLECTIONS = (set, frozenset, Iterable)


def as_label(step: Any) -> Label:
    """The label of a step that is given as a collection of names, or as a mapping from name to truth value."""
    is_mapping = isinstance(step, _MAPPINGS)
    if not is_mapping and (isinstance(step, _TEXTS) or not isinstance(step, _COLLECTIONS)):
        raise TraceError(f"a step is a collection of atom names, such as {{'key'}} or set(), not {step!r}")
    names = list(step)
    for name in names:
        if not isinstance(name, str):
            raise TraceError(f"atom names are strings, but a step holds {name!r}")
    if not is_mapping:
        return frozenset(names)
    for name, value in step.items():
        is_bool = type(value).__name__ == "bool"  # NumPy's too
        if not is_bool and (getattr(value, "ndim", False) or value not in (True, False)):
            advice = f". {FOR_CHANCES}" if hasattr(value, "__float__") else ""
            raise TraceError(f"the atom {name!r} must be true or false, not {value!r}{advice}")
    return frozenset(filter(step.get, names))


def as_labels(trace: Trace) -> Iterator[Label]:
    """The label of each step of a trace, checked as it is read."""
    if isinstance(trace, str | bytes | Mapping) or not isinstance(trace, Iterable):
        raise TraceError(f"a trace is a list of steps, such as [{{'key'}}, set()], not {trace!r}")
    return map(as_label, trace)


def format_trace(trace: Trace) -> str:
    """A trace as `sattl check --trace` reads it."""
    return " ".join("{" + ", ".join(map(quote, sorted(step))) + "}" for step in trace)


def every_label(atoms: Sequence[str]) -> list[Label]:
    """Every set of these atoms, beginning with the empty one."""
    return [frozenset(compress(atoms, held)) for held in product((False, True), repeat=len(atoms))]
