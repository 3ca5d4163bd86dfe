"""Automata as JSON that loads back. docs/commands.md describes the format."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

from sattl.dfa.dfa import Dfa
from sattl.dfa.graph import Graph
from sattl.errors import SattlError
from sattl.files import read_text
from sattl.formats.migrations import DFA, TASK_AUTOMATON, VERSIONS, Record, migrate
from sattl.logic.syntax import Formula
from sattl.machines.monitor import Monitor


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


def task_record(formula: Formula, states: list[dict[str, Any]]) -> Record:
    """What to write as JSON for a task automaton. Its `states` are for other readers: the formula is what loads."""
    return {"format": TASK_AUTOMATON, "version": VERSIONS[TASK_AUTOMATON], "formula": str(formula), "states": states}


def read_record(path: Path | str, kinds: Collection[str], otherwise: str) -> Record:
    """A JSON file whose `format` is one of `kinds`, brought up to date. Of any other file, `otherwise` is said."""
    try:
        record = json.loads(read_text(path))
    except (json.JSONDecodeError, RecursionError) as error:
        raise SattlError(f"{path} is not JSON: {error}") from None
    if not isinstance(record, dict) or record.get("format") not in kinds:
        raise SattlError(f"{path} {otherwise}")
    version = record.get("version")
    latest = VERSIONS[record["format"]]
    if not isinstance(version, int) or not 1 <= version <= latest:
        raise SattlError(f"{path} has version {version!r}, but this sattl reads up to {latest}. Upgrade sattl.")
    return migrate(record["format"], version, record)


def load_automaton(path: Path | str) -> Dfa | Monitor:
    """Open the JSON that `sattl compile` wrote to `path`: a `Dfa` or, for a task automaton, a `Monitor`."""
    otherwise = "is no automaton. Write one with: sattl compile FORMULA --format json"
    record = read_record(path, (DFA, TASK_AUTOMATON), otherwise)
    if record["format"] == TASK_AUTOMATON:
        return Monitor(record.get("formula", ""))
    parts: list[Any] = [record.get(key) for key in ("atoms", "accepting", "roots", "nodes")]
    atoms, accepting, roots, nodes = parts
    if not all(isinstance(part, list) for part in parts) or not _is_sound(*parts):
        raise SattlError(f"{path} is damaged: its states, nodes and atoms do not fit together. Compile it again.")
    flags = np.isin(np.arange(len(roots)), accepting)
    return Dfa(atoms, Graph(np.array(nodes, np.int32).reshape(-1, 3), np.array(roots, np.int32), flags))


def _is_sound(atoms: list[Any], accepting: list[Any], roots: list[Any], nodes: list[Any]) -> bool:
    """Whether each number in a DFA's lists is in range, and each node refers only to earlier ones."""

    def within(values: list[Any], least: int, past: int) -> bool:
        return all(type(value) is int and least <= value < past for value in values)

    return (
        all(isinstance(atom, str) for atom in atoms)
        and len(roots) > 0
        and within(accepting, 0, len(roots))
        and within(roots, -len(roots), len(nodes))
        and all(
            isinstance(node, list)
            and len(node) == 3
            and within(node[:1], 0, len(atoms))
            and within(node[1:], -len(roots), index)
            for index, node in enumerate(nodes)
        )
    )
