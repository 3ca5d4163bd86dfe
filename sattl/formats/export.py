"""Automata as Graphviz's DOT, and in the Hanoi Omega-Automata format, HOA (Babiak et al. 2015).

docs/commands.md describes both. Where a function takes `max_length`, it raises if the edges' guards would take more
characters than that.
"""

from typing import Any

from sattl.dfa.budget import Budget
from sattl.dfa.dfa import Dfa
from sattl.dfa.guards import Guards, sattl_literals
from sattl.dfa.system import System
from sattl.display.drawing import Drawing
from sattl.logic.dialects import c_string, renaming
from sattl.logic.positions import members
from sattl.logic.syntax import Formula
from sattl.machines.rules import Rules
from sattl.machines.tasks.graph import TaskGraph
from sattl.machines.tasks.machine import TaskMachine
from sattl.omega.ldba import Ldba, format_sets

TaskState = dict[str, Any]  # a state of a task automaton, as its JSON holds it

_LINE_BREAK = ' + "\\n" + '  # between two quoted strings of a DOT label
_LONGEST_STRING = 2000  # characters, which stay under Graphviz's 16 KB however they are escaped and encoded


def to_hoa(dfa: Dfa, max_length: int) -> str:
    """A DFA as HOA. That knows only infinite words, so it is a Büchi automaton with the accepting states marked."""
    guards = Guards.within(max_length)
    literals = _numbered_literals(dfa.atoms)
    lines = []
    for state, edges in enumerate(guards.of_states(*dfa.graph[:2])):
        lines.append(f"State: {state} {{0}}" if dfa.is_accepting(state) else f"State: {state}")
        lines += [f"[{guards.text(guard, *literals, 't')}] {target}" for target, guard in edges.items()]
    return _hoa(dfa, 1, "state-acc deterministic complete", lines)


def ldba_to_hoa(ldba: Ldba, max_length: int) -> str:
    """An automaton for LTL as HOA. That has no jumps, so a state also has the edges of each that it can jump to."""
    guards = Guards.within(max_length)
    literals = _numbered_literals(ldba.atoms)
    _, _, targets, marks = ldba.edges
    guarded = list(guards.of_states(*ldba.edges[:2]))
    lines = []
    for state, own in enumerate(guarded):
        lines.append(f"State: {state}")
        jumped = (pair for other in ldba.jumps[state] for pair in guarded[other].items())
        for edge, guard in (*own.items(), *(pair for pair in jumped if ldba.verdict(targets[pair[0]]) is not False)):
            lines.append(f"[{guards.text(guard, *literals, 't')}] {targets[edge]}{format_sets(marks[edge], ' ')}")
    properties = f"trans-acc {'deterministic' if ldba.is_deterministic else 'semi-deterministic'} complete"
    return _hoa(ldba, ldba.num_sets, properties, lines)


def to_dot(drawing: Drawing) -> str:
    """A DFA's, an LDBA's or a reward machine's drawing as DOT. A jump is dashed."""
    circles = [f"{state.number} [shape={state.shape}]" for state in drawing.states]
    edges = _arrows([arrow[:3] for arrow in drawing.arrows if not arrow.is_jump])
    jumps = [f'{one.source} -> {one.target} [style=dashed, label="jump"]' for one in drawing.arrows if one.is_jump]
    return _digraph([*circles, *edges, *jumps], drawing.states[0].number)


def list_task_states(formula: Formula, budget: Budget, max_length: int) -> list[TaskState]:
    """The states of the automaton that pays a formula's rewards, from its start on.

    Each has the `task` that it shows, which is None once the formula is finished; the positions of the atomic tasks
    that are `offered`, and of those that are still `safe`; and its `edges`, whose guards are SATTL conditions.
    """
    system = System(formula.atoms, budget)
    machine = TaskMachine(formula, Rules())
    graph = TaskGraph(machine, system)
    guards = Guards(system.diagrams, max_length)
    true, false = sattl_literals(formula.atoms)
    literals = ([*true, "-end"], [*false, "+end"])  # the variable after the atoms says that a next step comes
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


def task_states_to_dot(states: list[TaskState]) -> str:
    """What `list_task_states` gives, as DOT: a box for each task, and each edge's guard and reward."""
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


def _hoa(automaton: Dfa | Ldba, num_sets: int, properties: str, body: list[str]) -> str:
    """The whole of a generalised Büchi automaton, given the lines of its states and edges."""
    names = renaming(automaton.atoms, "spot")
    header = [
        "HOA: v1",
        f"States: {automaton.num_states}",
        "Start: 0",
        " ".join([f"AP: {len(automaton.atoms)}", *(c_string(names.get(atom, atom)) for atom in automaton.atoms)]),
        "acc-name: Buchi" if num_sets == 1 else f"acc-name: generalized-Buchi {num_sets}",
        f"Acceptance: {num_sets} {'&'.join(f'Inf({number})' for number in range(num_sets))}",
        f"properties: trans-labels explicit-labels {properties}",
    ]
    return "\n".join([*header, "--BODY--", *body, "--END--"])


def _numbered_literals(atoms: tuple[str, ...]) -> tuple[list[str], list[str]]:
    """How HOA says that each atom holds, and that it does not."""
    return [str(index) for index in range(len(atoms))], [f"!{index}" for index in range(len(atoms))]


def _arrows(edges: list[tuple[int, int, str]]) -> list[str]:
    """DOT for edges (source, target, text): one arrow for each pair of states, as Graphviz would overlay loops."""
    labels: dict[tuple[int, int], list[str]] = {}
    for source, target, text in edges:
        labels.setdefault((source, target), []).append(_label(text))
    return [f"{source} -> {target} [label={_LINE_BREAK.join(parts)}]" for (source, target), parts in labels.items()]


def _label(text: str) -> str:
    """Text as quoted DOT strings, joined by `+`. Graphviz reads HTML entities even there, so `&` is escaped."""
    pieces = (text[start : start + _LONGEST_STRING] for start in range(0, len(text), _LONGEST_STRING))
    return " + ".join(c_string(piece.replace("&", "&amp;")) for piece in pieces)


def _digraph(lines: list[str], start: int = 0) -> str:
    return "\n  ".join(["digraph {", "rankdir=LR", "start [shape=point]", f"start -> {start}", *lines]) + "\n}"
