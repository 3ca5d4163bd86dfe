"""A formula's machine as a reward machine that pays the same, where there is one."""

from sattl.dfa.budget import Budget
from sattl.dfa.diagrams import Diagrams
from sattl.dfa.guards import Guards
from sattl.dfa.system import System
from sattl.errors import SattlError
from sattl.logic.ltlf import Atom, Not, all_of, any_of
from sattl.machines.graphs.ltlf import LtlfMachine
from sattl.machines.graphs.reward_machine import Edge, RewardMachine
from sattl.machines.machine import Machine
from sattl.machines.tasks.graph import TaskGraph
from sattl.machines.tasks.machine import TaskMachine

_NO_ENDING = "a reward machine is not told when an episode ends"


def to_reward_machine(machine: Machine, max_length: int) -> RewardMachine:
    """It cannot pay for an environment's terminating, of which it knows nothing."""
    atoms = machine.atoms
    if isinstance(machine, TaskMachine):
        system = System(atoms, Budget(machine.rules.max_states))
        graph, guards = TaskGraph(machine, system), Guards(system.diagrams, max_length)
        classes = {s: [edge.guard for edge in edges] for s, edges in zip(graph.states, graph.edges, strict=True)}
    else:
        assert isinstance(machine, LtlfMachine)
        if machine.finish == "end":
            raise SattlError(
                f"this formula is judged at the end of an episode, and {_NO_ENDING}. "
                "With --finish first, it is finished at the first step that satisfies it."
            )
        guards = Guards(Diagrams(Budget(max_length)), max_length)
        classes = {state: list(edges.values()) for state, edges in enumerate(guards.of_states(machine.dfa.graph))}

    states, numbers = [machine.start], {machine.start: 0}
    edges, terminal, failing = [], set(), set()
    for state in states:
        for labels in classes[state]:
            cubes = guards.cubes(labels)
            if any(variable >= len(atoms) for cube in cubes for variable, _ in cube):
                raise SattlError(f"this formula's rewards depend on `end`, as G's do, and {_NO_ENDING}")
            after, step = machine.step(state, [atoms[variable] for variable, value in cubes[0] if value])
            if after not in numbers:
                numbers[after] = len(numbers)
                if step.finished or step.failed:
                    terminal.add(numbers[after])
                else:
                    states.append(after)
            if step.failed:
                failing.add(numbers[after])
            guard = any_of(all_of(Atom(atoms[v]) if value else Not(Atom(atoms[v])) for v, value in c) for c in cubes)
            edges.append(Edge(numbers[state], numbers[after], guard, step.reward))
    return RewardMachine(0, frozenset(terminal), frozenset(failing), tuple(edges))
