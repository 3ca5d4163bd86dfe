"""Writes a task as a reward machine that pays the same here and in the reader of Toro Icarte et al. (2022).

That reader merges all terminal states into one, and keeps only the last edge between two states. At a label with no
edge it ends the run, and pays what that state's edge to a terminal state does. So in what is written here, every label
has an edge, no two edges join the same pair of states, and a state has at most one edge to a terminal state.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import count

from sattl.dfa.budget import Budget
from sattl.dfa.diagrams import Diagrams
from sattl.dfa.guards import Cube, Guards
from sattl.dfa.system import System
from sattl.errors import SattlError
from sattl.formats.reward_machine import CONSTANT_REWARD, is_atom
from sattl.logic.ltlf import TRUE, Atom, Ltlf, Not, all_of, any_of
from sattl.machines.graphs.ltlf import LtlfMachine
from sattl.machines.graphs.reward_machine import Call, Edge, RewardMachine, format_guard
from sattl.machines.machine import Machine
from sattl.machines.tasks.graph import TaskGraph
from sattl.machines.tasks.machine import TaskMachine

_NO_ENDING = "a reward machine is not told when an episode ends"


def to_reward_machine(machine: Machine, max_length: int) -> RewardMachine:
    """A formula's machine as a reward machine that pays the same at every step but an episode's last.

    Raises if the rewards hang on the episode's end, or if the guards would take over `max_length` characters.
    """
    guards, label_classes = _label_classes(machine, max_length)
    atoms = machine.atoms
    numbers = {machine.start: 0}
    running = [machine.start]  # grows as the loop finds states
    edges = []
    terminal = set()
    failing = set()
    for state in running:
        for labels in label_classes[state]:
            cubes = guards.cubes(labels)
            if any(variable >= len(atoms) for cube in cubes for variable, _ in cube):
                raise SattlError(f"this formula's rewards depend on `end`, as G's do, and {_NO_ENDING}")
            successor, step = machine.step(state, [atoms[variable] for variable, holds in cubes[0] if holds])
            if successor not in numbers:
                numbers[successor] = len(numbers)
                if step.finished or step.failed:
                    terminal.add(numbers[successor])
                else:
                    running.append(successor)
            if step.failed:
                failing.add(numbers[successor])
            guard = any_of(_conjunction(cube, atoms) for cube in cubes)
            edges.append(Edge(numbers[state], numbers[successor], guard, step.reward))
    return RewardMachine(0, frozenset(terminal), frozenset(failing), tuple(edges))


def portable(machine: RewardMachine, budget: Budget) -> RewardMachine:
    """An equivalent machine in the form that this module's docstring describes.

    A state's second edge to a target goes to a copy of the target instead. A copy of a terminal state ends the run here
    as its original does. It also has one edge, to its original, by which another reader ends the run a step later.
    """
    new_numbers = count(max(0, *machine.states) + 1)
    missing = min(0, *machine.states) - 1  # one more failing state, for the labels that have no edge
    leaving = _deciding_edges(machine, missing, budget)
    terminal = machine.terminal | {missing}
    failing = machine.failing | {missing}

    numbers: dict[tuple[int, int], int] = {}  # by a state and which copy of it; copy 0 is the original
    found: list[tuple[int, int]] = []

    def number_of(state: int, copy: int) -> int:
        if (state, copy) not in numbers:
            keeps_its_number = copy == 0 and state >= 0  # -1 is the other reader's own terminal state
            numbers[state, copy] = state if keeps_its_number else next(new_numbers)
            found.append((state, copy))
        return numbers[state, copy]

    initial = number_of(machine.initial, 0)
    edges = []
    for state, copy in found:
        if state not in terminal:
            for edge, target_copy in _with_copies(leaving[state], terminal, failing):
                edges.append(edge._replace(source=numbers[state, copy], target=number_of(edge.target, target_copy)))
        elif copy:
            edges.append(Edge(numbers[state, copy], number_of(state, 0), TRUE, 0.0))
    return RewardMachine(
        initial,
        frozenset(number for (state, _), number in numbers.items() if state in terminal),
        frozenset(number for (state, _), number in numbers.items() if state in failing),
        tuple(sorted(edges, key=lambda edge: edge.source)),
    )


def format_reward_machine(machine: RewardMachine) -> str:
    """The text of a machine that `portable` gave. It has no line without code, which the other reader refuses."""
    for atom in machine.atoms:
        if not is_atom(atom):
            raise SattlError(f"a reward machine's guard cannot hold the atom {atom!r}. Rename it with letters and _.")
    copies = machine.terminal & {edge.source for edge in machine.edges}
    comment = "the terminal states"
    if machine.failing or len(machine.terminal) > 1:
        comment += f"; failing: {sorted(machine.failing)}"
    if copies - machine.failing:
        comment += f"; finishing: {sorted(copies - machine.failing)}"
    lines = [f"{machine.initial} # the initial state", f"{sorted(machine.terminal - copies)} # {comment}"]
    for source, target, guard, reward in machine.edges:
        paid = reward if isinstance(reward, Call) else f"{CONSTANT_REWARD}({repr(reward).removesuffix('.0')})"
        lines.append(f"({source},{target},'{format_guard(guard)}',{paid})")
    return "\n".join(lines)


def _label_classes(machine: Machine, max_length: int) -> tuple[Guards, dict[int, list[int]]]:
    """For each state, the sets of labels that it treats alike, as decision diagrams; and what spells those out."""
    if isinstance(machine, TaskMachine):
        system = System(machine.atoms, Budget(machine.rules.max_states))
        graph = TaskGraph(machine, system)
        classes = [[edge.guard for edge in edges] for edges in graph.edges]
        return Guards(system.diagrams, max_length), dict(zip(graph.states, classes, strict=True))
    assert isinstance(machine, LtlfMachine)
    if machine.finish == "end":
        raise SattlError(
            f"this formula is judged at the end of an episode, and {_NO_ENDING}. "
            "With --finish first, it is finished at the first step that satisfies it."
        )
    guards = Guards(Diagrams(Budget(max_length)), max_length)
    return guards, {state: list(edges.values()) for state, edges in enumerate(guards.of_states(*machine.dfa.graph[:2]))}


def _conjunction(cube: Cube, atoms: tuple[str, ...]) -> Ltlf:
    return all_of(Atom(atoms[variable]) if holds else Not(Atom(atoms[variable])) for variable, holds in cube)


def _deciding_edges(machine: RewardMachine, missing: int, budget: Budget) -> dict[int, list[Edge]]:
    """For each state, the edges that some label takes. If labels are left over, a last edge leads to `missing`."""
    system = System(machine.atoms, budget)
    unmatched = dict.fromkeys(machine.states, system.condition(TRUE))  # the labels that no edge so far takes
    leaving = defaultdict(list)
    for edge in (*machine.edges, *(Edge(state, missing, TRUE, 0.0) for state in machine.states)):
        rest = system.diagrams.both(unmatched[edge.source], system.condition(Not(edge.guard)))
        if rest != unmatched[edge.source]:
            leaving[edge.source].append(edge)
            unmatched[edge.source] = rest
    return leaving


def _with_copies(edges: list[Edge], terminal: frozenset[int], failing: frozenset[int]) -> Iterator[tuple[Edge, int]]:
    """Each of a state's edges, with the copy of its target that it is to enter.

    Only one may enter the original of a terminal state: one that finishes, if there is any.
    """
    exits = [edge for edge in edges if edge.target in terminal]
    direct_exit = min(exits, key=lambda edge: edge.target in failing, default=None)
    copies_taken = Counter({edge.target: 1 for edge in exits})
    for edge in edges:
        if edge is direct_exit:
            yield edge, 0
        else:
            yield edge, copies_taken[edge.target]
            copies_taken[edge.target] += 1
