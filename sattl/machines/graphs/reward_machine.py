"""Reward machines (Toro Icarte et al. 2022): as a file states one, and compiled to run.

sattl/formats/reward_machine.py reads the files.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from sattl.dfa.budget import Budget
from sattl.dfa.system import System
from sattl.display.drawing import Arrow, Drawing, State
from sattl.display.notebook import html_automaton
from sattl.errors import SattlError
from sattl.logic.ltlf import TRUE, And, Atom, Ltlf, Not, atoms_of
from sattl.logic.tree import Pieces, Recursion, joined, render, unwind
from sattl.machines.graphs.machine import GraphMachine, Payment
from sattl.machines.graphs.transitions import Transitions
from sattl.machines.rules import Rules

MissingEdge = Literal["fail", "stay"]  # what a machine does at a label that no edge matches


class Call(NamedTuple):
    """A reward that reads the environment: `function(info, *arguments)`."""

    name: str
    arguments: tuple[float, ...]
    function: Callable[..., float] | None  # None where the machine is only drawn or written

    def pay(self, info: Any) -> float:
        """The reward for the step that the environment's `info` describes."""
        assert self.function is not None
        return self.function(info, *self.arguments)

    def __str__(self) -> str:
        return f"{self.name}({', '.join(f'{argument:.17g}' for argument in self.arguments)})"


class Edge(NamedTuple):
    """A move from `source` to `target` that pays `reward`, at a label that satisfies `guard`."""

    source: int
    target: int
    guard: Ltlf
    reward: float | Call


@dataclass(frozen=True, eq=False, repr=False)
class RewardMachine:
    """What `load_reward_machine` reads. In each state, the first edge whose guard holds is taken.

    Attributes:
        initial: the first state.
        terminal: the states that end a run.
        failing: those of them that end it as failed, and not as finished.
        edges: each has a `source`, a `target`, a `guard` and a `reward`.
    """

    initial: int
    terminal: frozenset[int]
    failing: frozenset[int]
    edges: tuple[Edge, ...]

    @cached_property
    def atoms(self) -> tuple[str, ...]:
        """The names in the guards, in order of first appearance."""
        return tuple(dict.fromkeys(atom for edge in self.edges for atom in atoms_of(edge.guard)))

    @cached_property
    def states(self) -> tuple[int, ...]:
        """Every state's number, in ascending order."""
        return tuple(sorted({self.initial, *self.terminal, *(state for edge in self.edges for state in edge[:2])}))

    def drawing(self) -> Drawing:
        """Its states and edges. Those of a state are numbered, since the first whose guard holds is taken."""
        states = [
            State(state, "doubleoctagon", is_dead=True)
            if state in self.failing
            else State(state, "doublecircle" if state in self.terminal else "circle")
            for state in dict.fromkeys([self.initial, *self.states])
        ]
        arrows = []
        written = Counter[int]()
        for source, target, guard, reward in self.edges:
            written[source] += 1
            paid = reward if isinstance(reward, Call) else f"{reward:+g}"
            arrows.append(Arrow(source, target, f"{written[source]}. {format_guard(guard)} / {paid}"))
        return Drawing(states, arrows)

    def _repr_html_(self) -> str:
        return html_automaton(repr(self)[1:-1], self.drawing)

    def __repr__(self) -> str:
        return f"<RewardMachine of {len(self.states)} states over {len(self.atoms)} atoms>"


def format_guard(guard: Ltlf) -> str:
    """A guard in disjunctive normal form as text, such as `a&!b|c`, with no space and no bracket."""

    def spell(node: Ltlf) -> Pieces:
        if not node.children:
            return [node.name if isinstance(node, Atom) else str(node is TRUE)]
        if isinstance(node, Not):
            return ["!", *node.children]
        return joined("&" if isinstance(node, And) else "|", node.children, lambda child: False)

    return render(guard, spell)


class CompiledRewardMachine(GraphMachine):
    """A `RewardMachine` as a `Machine`. Its state i is `source.states[i]`. A label with no edge fails, and pays 0.

    One with no state that finishes it is a task that never ends, and its edges that pay more than 0 are accepting.
    """

    def __init__(self, source: RewardMachine, rules: Rules) -> None:
        rules.require_no_finish("a reward machine")
        if rules.rewards is not None:
            raise SattlError("a reward machine pays the rewards in its file. Leave out rewards=.")
        numbers = {state: number for number, state in enumerate(source.states)}
        payments = {Payment(0, failed=True, violation=True): 0}  # each distinct one, with its index
        paid = [[0, 0, 0]]  # for each edge and ending, a payment's index; edge 0 is the missing one
        for edge in source.edges:
            payment = _payment(source, edge)
            by_ending = payment, payment, payment._replace(failed=not payment.finished)
            paid.append([payments.setdefault(one, len(payments)) for one in by_ending])
        transitions = _transitions(source, numbers, Budget(rules.max_states))
        goals = np.isin(source.states, list(source.terminal - source.failing))
        distances = transitions.distances(np.append(goals, False), rules.labels)
        super().__init__(source, rules, transitions, numbers[source.initial], list(payments), np.array(paid), distances)

    def name_of(self, state: int) -> int:
        """A state's number in the file, or -1 for the state that a missing edge leads to."""
        return (*self.source.states, -1)[state]


def _payment(machine: RewardMachine, edge: Edge) -> Payment:
    """What taking an edge pays in mid-episode, and whether it ends the run."""
    failed = edge.target in machine.failing
    payment = Payment(0, finished=edge.target in machine.terminal and not failed, failed=failed, violation=failed)
    if isinstance(edge.reward, Call):
        return payment._replace(function=(str(edge.reward), edge.reward.pay))
    accepting = edge.reward > 0 and not failed and machine.terminal == machine.failing
    return payment._replace(reward=edge.reward, accepting=accepting)


def _transitions(machine: RewardMachine, numbers: dict[int, int], budget: Budget) -> Transitions:
    """For each state, a binary decision diagram that takes a label to the number of the first edge that matches.

    Edges count from 1. Edge 0 is the missing one, and its target is one more state, which leads nowhere.
    """
    if len(numbers) > budget.states:
        raise budget.exceeded()
    system = System(machine.atoms, budget)
    atoms = len(machine.atoms)
    diagrams = system.diagrams
    leaving: list[list[int]] = [[] for _ in range(len(numbers) + 1)]
    for number, edge in enumerate(machine.edges, 1):
        if edge.source not in machine.terminal:
            leaving[numbers[edge.source]].append(number)
    tests: list[tuple[int, int, int]] = []

    def copy(diagram: int, edges: list[int], known: dict[int, int]) -> Recursion[int]:
        """Add a diagram's nodes to `tests`. Gives its root's index there, or `~edge` for a leaf."""
        if diagram not in known:
            variable, low, high = diagrams.split(diagram)
            if variable >= atoms:
                return ~edges[variable - atoms]
            tests.append((variable, (yield copy(low, edges, known)), (yield copy(high, edges, known))))
            known[diagram] = len(tests) - 1
        return known[diagram]

    roots = []
    for edges in leaving:
        diagram = 0
        for place, number in reversed(list(enumerate(edges))):  # a variable past the atoms stands for each edge
            guard = system.condition(machine.edges[number - 1].guard)
            diagram = diagrams.ite(guard, diagrams.variable(atoms + place), diagram)
        roots.append(unwind(copy(diagram, edges, {0: ~0})))
    targets = [len(numbers), *(numbers[edge.target] for edge in machine.edges)]
    arrays = np.array(tests, np.int32).reshape(-1, 3), np.array(roots, np.int32), np.array(targets, np.int32)
    return Transitions(machine.atoms, *arrays)
