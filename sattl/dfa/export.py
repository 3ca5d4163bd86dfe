"""Automata as DOT and HOA. docs/commands.md describes both."""

from typing import Any

from sattl.automata.outcomes import PAPER_REWARDS, results
from sattl.dfa.budget import Budget
from sattl.dfa.dfa import Dfa
from sattl.dfa.diagrams import Diagrams
from sattl.dfa.guards import Guards
from sattl.dfa.system import System
from sattl.dfa.task_graph import TaskGraph
from sattl.logic.dialects import c_string, renaming
from sattl.logic.positions import members
from sattl.logic.syntax import Formula, quote

_LINE_BREAK = ' + "\\n" + '


def to_hoa(dfa: Dfa, max_length: int) -> str:
    """HOA knows only infinite words, so this is a Büchi automaton whose marked states are the accepting ones."""
    guards, names = _guards(max_length), renaming(dfa.atoms, "spot")
    true, false = ([f"{sign}{index}" for index in range(len(dfa.atoms))] for sign in ("", "!"))
    lines = [
        "HOA: v1",
        f"States: {dfa.num_states}",
        "Start: 0",
        " ".join([f"AP: {len(dfa.atoms)}", *(c_string(names.get(atom, atom)) for atom in dfa.atoms)]),
        "acc-name: Buchi",
        "Acceptance: 1 Inf(0)",
        "properties: trans-labels explicit-labels state-acc deterministic complete",
        "--BODY--",
    ]
    for state, edges in enumerate(guards.of_states(dfa._graph)):
        lines.append(f"State: {state}" + " {0}" * dfa.is_accepting(state))
        lines += [f"[{guards.text(guard, true, false, 't')}] {target}" for target, guard in edges.items()]
    return "\n".join([*lines, "--END--"])


def to_dot(dfa: Dfa, max_length: int) -> str:
    guards, literals = _guards(max_length), _literals(dfa.atoms)
    lines = []
    for state, edges in enumerate(guards.of_states(dfa._graph)):
        lines.append(f"{state} [shape={'doublecircle' if dfa.is_accepting(state) else 'circle'}]")
        lines += [
            f"{state} -> {to} [label={_label(guards.text(guard, *literals, 'true'))}]" for to, guard in edges.items()
        ]
    return _digraph(lines)


def list_task_states(formula: Formula, budget: Budget, max_length: int) -> list[dict[str, Any]]:
    """The task automaton's states, each with its edges. Guards are SATTL conditions."""
    system = System(formula.atoms, budget)
    graph, guards, pay = (TaskGraph(formula, system), Guards(system.diagrams, max_length), results(PAPER_REWARDS))
    true, false = _literals(formula.atoms)
    literals = ([*true, "-end"], [*false, "+end"])
    return [
        {
            "task": str(graph.positions.shown(safe)) if safe else None,
            "offered": list(members(offered)),
            "safe": list(members(safe)),
            "edges": [
                {"guard": guards.text(guard, *literals, "true"), "reward": pay[outcome].reward, "target": target}
                for guard, outcome, target in edges
            ],
        }
        for (offered, safe), edges in zip(graph.states, graph.edges, strict=True)
    ]


def task_states_to_dot(states: list[dict[str, Any]]) -> str:
    lines = []
    for number, state in enumerate(states):
        label = _label(state["task"] or "finished")
        lines.append(f"{number} [shape=box, peripheries={1 if state['task'] else 2}, label={label}]")
        labels: dict[int, list[str]] = {}  # one arrow per target, since Graphviz draws loops over each other
        for edge in state["edges"] if state["task"] else ():
            labels.setdefault(edge["target"], []).append(_label(f"{edge['guard']} / {edge['reward']:+g}"))
        lines += [f"{number} -> {target} [label={_LINE_BREAK.join(parts)}]" for target, parts in labels.items()]
    return _digraph(lines)


def _guards(max_length: int) -> Guards:
    return Guards(Diagrams(Budget(max_length)), max_length)


def _literals(atoms: tuple[str, ...]) -> tuple[list[str], list[str]]:
    return [f"+{quote(atom)}" for atom in atoms], [f"-{quote(atom)}" for atom in atoms]


def _label(text: str) -> str:
    """Graphviz reads HTML entities even in a plain string, and no string longer than 16 KB."""
    pieces = (text[start : start + 2000].replace("&", "&amp;") for start in range(0, len(text), 2000))
    return " + ".join(map(c_string, pieces))


def _digraph(lines: list[str]) -> str:
    return "\n  ".join(["digraph {", "rankdir=LR", "start [shape=point]", "start -> 0", *lines]) + "\n}"
