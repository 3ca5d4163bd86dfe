"""Automata as JSON that loads back. docs/commands.md describes the format."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sattl.dfa.dfa import Dfa
from sattl.dfa.graph import Graph
from sattl.errors import SattlError
from sattl.files import read_text
from sattl.formats.hoa import is_hoa, parse_hoa
from sattl.formats.migrations import DFA, LDBA, TASK_AUTOMATON, VERSIONS, Record, migrate
from sattl.limits import MAX_SETS, MAX_STATES
from sattl.logic.positions import members
from sattl.logic.syntax import Formula
from sattl.machines.monitor import Monitor
from sattl.omega.budget import WorkBudget
from sattl.omega.edges import Leaves
from sattl.omega.ldba import Edges, Ldba, union


def dfa_record(dfa: Dfa) -> Record:
    """What to write as JSON for a DFA."""
    nodes, roots, accepting = dfa.graph
    return {
        "format": DFA,
        "version": VERSIONS[DFA],
        "atoms": list(dfa.atoms),
        "num_states": dfa.num_states,
        "accepting": np.flatnonzero(accepting).tolist(),
        "roots": roots.tolist(),
        "nodes": nodes.tolist(),
    }


def ldba_record(ldba: Ldba) -> Record:
    """What to write as JSON for an automaton for LTL."""
    nodes, roots, targets, marks = ldba.edges
    return {
        "format": LDBA,
        "version": VERSIONS[LDBA],
        "atoms": list(ldba.atoms),
        "num_states": ldba.num_states,
        "num_sets": ldba.num_sets,
        "roots": roots,
        "nodes": nodes.tolist(),
        "targets": targets,
        "sets": [list(members(own)) for own in marks],
        "jumps": ldba.jumps,
    }


def task_record(formula: Formula, states: list[dict[str, Any]]) -> Record:
    """What to write as JSON for a task automaton. Its `states` are for other readers: the formula is what loads."""
    return {"format": TASK_AUTOMATON, "version": VERSIONS[TASK_AUTOMATON], "formula": str(formula), "states": states}


def read_record(path: Path | str, kinds: Collection[str], otherwise: str) -> Record:
    """A JSON file whose `format` is one of `kinds`, brought up to date. Of any other file, `otherwise` is said."""
    return _record_in(read_text(path), path, kinds, otherwise)


def _record_in(text: str, path: Path | str, kinds: Collection[str], otherwise: str) -> Record:
    try:
        record = json.loads(text)
    except (json.JSONDecodeError, RecursionError) as error:
        raise SattlError(f"{path} is not JSON: {error}") from None
    if not isinstance(record, dict) or record.get("format") not in kinds:
        raise SattlError(f"{path} {otherwise}")
    version = record.get("version")
    latest = VERSIONS[record["format"]]
    if not isinstance(version, int) or not 1 <= version <= latest:
        raise SattlError(f"{path} has version {version!r}, but this sattl reads up to {latest}. Upgrade sattl.")
    return migrate(record["format"], version, record)


def load_automaton(path: Path | str, *, max_states: int = MAX_STATES) -> Dfa | Ldba | Monitor:
    """Open the JSON that `sattl compile` wrote, or HOA from any tool.

    JSON gives a `Dfa`, an `Ldba` or, for a task automaton, a `Monitor`. HOA is read over infinite traces, and gives an
    `Ldba` with the same language that is good for MDPs. It must be deterministic or limit-deterministic.

    Args:
        path: the file.
        max_states: for HOA, raise a `LimitError` rather than build an automaton with more.
    """
    text = read_text(path)
    if is_hoa(text) or Path(path).suffix.lower() == ".hoa":
        return parse_hoa(text, str(path), WorkBudget(max_states))
    otherwise = "is no automaton. Write one with: sattl compile FORMULA --format json"
    record = _record_in(text, path, (DFA, LDBA, TASK_AUTOMATON), otherwise)
    if record["format"] == TASK_AUTOMATON:
        return Monitor(record.get("formula", ""))
    if not (automaton := _dfa(record) if record["format"] == DFA else _ldba(record)):
        raise SattlError(f"{path} is damaged: its states, nodes and atoms do not fit together. Compile it again.")
    return automaton


def _dfa(record: dict[str, Any]) -> Dfa | None:
    """The DFA of a record, or None if that is damaged."""
    roots = record.get("roots")
    states = len(roots) if isinstance(roots, list) else 0
    if not (_has_diagrams(record, leaves=states) and _within(record.get("accepting"), 0, states)):
        return None
    flags = np.isin(np.arange(states), record["accepting"])
    return Dfa(record["atoms"], Graph(_nodes(record), np.array(roots, np.int32), flags))


def _ldba(record: dict[str, Any]) -> Ldba | None:
    """The automaton for LTL of a record, or None if that is damaged."""
    targets, sets, jumps, num_sets = (record.get(key) for key in ("targets", "sets", "jumps", "num_sets"))
    if not (isinstance(targets, list) and isinstance(sets, list) and isinstance(jumps, list)):
        return None
    is_sound = (
        _has_diagrams(record, leaves=len(targets))
        and (len(sets), len(jumps)) == (len(targets), len(record["roots"]))
        and all(_within(states, 0, len(jumps)) for states in (targets, *jumps))
        and _within([num_sets], 1, MAX_SETS + 1)
        and all(_within(own, 0, record["num_sets"]) for own in sets)
    )
    if not is_sound:
        return None
    marks = [union(1 << number for number in own) for own in sets]
    ldba = Ldba(record["atoms"], Edges(_nodes(record), record["roots"], targets, marks), jumps, record["num_sets"])
    return ldba if _jumps_once(ldba) else None


def _jumps_once(ldba: Ldba) -> bool:
    """Whether no jump can follow another."""
    nodes, roots, targets, _ = ldba.edges
    leaves = Leaves(nodes, len(targets), WorkBudget(1 << 29))
    seen = {state for jumps in ldba.jumps for state in jumps}
    queue = list(seen)
    for state in queue:
        new = {targets[edge] for edge in leaves.of(roots[state])} - seen
        queue += new
        seen |= new
    return not any(ldba.jumps[state] for state in seen)


def _nodes(record: dict[str, Any]) -> NDArray[np.int32]:
    return np.array(record["nodes"], np.int32).reshape(-1, 3)


def _has_diagrams(record: dict[str, Any], leaves: int) -> bool:
    """Whether a record's atoms, roots and nodes fit together, with each node referring only to earlier ones."""
    atoms, roots, nodes = (record.get(key) for key in ("atoms", "roots", "nodes"))
    return (
        isinstance(atoms, list)
        and isinstance(nodes, list)
        and all(isinstance(atom, str) for atom in atoms)
        and bool(roots)
        and _within(roots, -leaves, len(nodes))
        and all(
            isinstance(node, list)
            and len(node) == 3
            and _within(node[:1], 0, len(atoms))
            and _within(node[1:], -leaves, index)
            for index, node in enumerate(nodes)
        )
    )


def _within(values: object, least: int, past: int) -> bool:
    """Whether a value is a list of whole numbers in a range."""
    return isinstance(values, list) and all(type(value) is int and least <= value < past for value in values)
