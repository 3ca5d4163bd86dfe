"""Automata as DOT and HOA. docs/commands.md describes both."""

from collections import Counter
from typing import Any

from sattl.dfa.budget import Budget
from sattl.dfa.dfa import Dfa
from sattl.dfa.diagrams import Diagrams
from sattl.dfa.guards import Guards
from sattl.dfa.system import System
from sattl.formats.reward_machine_writer import format_guard
from sattl.logic.dialects import c_string, renaming
from sattl.logic.positions import members
from sattl.logic.syntax import Formula, quote
from sattl.machines.graphs.reward_machine import Call, RewardMachine
from sattl.machines.rules import Rules
from sattl.machines.tasks.graph import TaskGraph
from sattl.machines.tasks.machine import TaskMachine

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
    for state, edges in enumerate(guards.of_states(dfa.graph)):
        lines.append(f"State: {state}" + " {0}" * dfa.is_accepting(state))
        lines += [f"[{guards.text(guard, true, false, 't')}] {target}" for target, guard in edges.items()]
    return "\n".join([*lines, "--END--"])


def to_dot(dfa: Dfa, max_length: int) -> str:
    guards, literals = _guards(max_length), _literals(dfa.atoms)
    lines = []
    for state, edges in enumerate(guards.of_states(dfa.graph)):
        lines.append(f"{state} [shape={'doublecircle' if dfa.is_accepting(state) else 'circle'}]")
        lines += [
            f"{state} -> {to} [label={_label(guards.text(guard, *literals, 'true'))}]" for to, guard in edges.items()
        ]
    return _digraph(lines)


def list_task_states(formula: Formula, budget: Budget, max_length: int) -> list[dict[str, Any]]:
    """The task automaton's states, each with its edges. Guards are SATTL conditions."""
    system = System(formula.atoms, budget)
    machine = TaskMachine(formula, Rules())
    graph, guards = TaskGraph(machine, system), Guards(system.diagrams, max_length)
    true, false = _literals(formula.atoms)
    literals = ([*true, "-end"], [*false, "+end"])
    return [
        {
            "task": str(graph.positions.shown(safe)) if safe else None,
            "offered": list(members(offered)),
            "safe": list(members(safe)),
            "edges": [
                {"guard": guards.text(guard, *literals, "true"), "reward": step.reward, "target": target}
                for guard, step, target in edges
            ],
        }
        for (offered, safe), edges in zip(map(machine.sets, graph.states), graph.edges, strict=True)
    ]


def task_states_to_dot(states: list[dict[str, Any]]) -> str:
    boxes = [
        f"{number} [shape=box, peripheries={1 if state['task'] else 2}, label={_label(state['task'] or 'finished')}]"
        for number, state in enumerate(states)
    ]
    arrows = [
        (number, edge["target"], f"{edge['guard']} / {edge['reward']:+g}")
        for number, state in enumerate(states)
        for edge in state["edges"]
        if state["task"]
    ]
    return _digraph([*boxes, *_arrows(arrows)])


def reward_machine_to_dot(machine: RewardMachine) -> str:
    """Where several guards of a state hold, the one written first is taken. So they are numbered."""
    shapes = dict.fromkeys(machine.terminal, "doublecircle") | dict.fromkeys(machine.failing, "doubleoctagon")
    arrows, written = [], Counter[int]()
    for source, target, guard, reward in machine.edges:
        written[source] += 1
        paid = reward if isinstance(reward, Call) else f"{reward:+g}"
        arrows.append((source, target, f"{written[source]}. {format_guard(guard)} / {paid}"))
    circles = [f"{state} [shape={shapes.get(state, 'circle')}]" for state in machine.states]
    return _digraph([*circles, *_arrows(arrows)], machine.initial)


def _arrows(edges: list[tuple[int, int, str]]) -> list[str]:
    """One for each pair of states, since Graphviz draws loops over each other."""
    labels: dict[tuple[int, int], list[str]] = {}
    for source, target, text in edges:
        labels.setdefault((source, target), []).append(_label(text))
    return [f"{source} -> {target} [label={_LINE_BREAK.join(parts)}]" for (source, target), parts in labels.items()]


def _guards(max_length: int) -> Guards:
    return Guards(Diagrams(Budget(max_length)), max_length)


def _literals(atoms: tuple[str, ...]) -> tuple[list[str], list[str]]:
    return [f"+{quote(atom)}" for atom in atoms], [f"-{quote(atom)}" for atom in atoms]


def _label(text: str) -> str:
    """Graphviz reads HTML entities even in a plain string, and no string longer than 16 KB."""
    pieces = (text[start : start + 2000].replace("&", "&amp;") for start in range(0, len(text), 2000))
    return " + ".join(map(c_string, pieces))


def _digraph(lines: list[str], start: int = 0) -> str:
    return "\n  ".join(["digraph {", "rankdir=LR", "start [shape=point]", f"start -> {start}", *lines]) + "\n}"
