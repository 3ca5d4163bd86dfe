"""An LTL formula as a machine, through its limit-deterministic Büchi automaton."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from sattl.dfa.joint import JointDiagrams
from sattl.errors import SattlError
from sattl.logic.labels import Label
from sattl.logic.ltl import Ltl
from sattl.machines.graphs.kernel import UNREACHABLE
from sattl.machines.graphs.machine import GraphMachine, Payment
from sattl.machines.graphs.transitions import Ints, Transitions
from sattl.machines.rewards import Rewards
from sattl.machines.rules import Rules
from sattl.omega.budget import WorkBudget
from sattl.omega.compiler import compile_ldba
from sattl.omega.edges import Leaves, assemble
from sattl.omega.ldba import Edges, Ldba

# Failing must pay what never accepting does. Otherwise a policy could gain by trading successes for fewer violations.
LTL_REWARDS = Rewards(step=0.0, violation=0.0)
_STEP, _ACCEPT, _FINISH, _VIOLATION, _UNFINISHED = range(5)  # the payments

_Memory = tuple[int, int, tuple[int, ...]]  # a state of the automaton, the sets that were met, and the open jumps


class LtlMachine(GraphMachine):
    """Its states are the automaton's, each with the acceptance sets that were met since the last accepting step.

    A step is accepting once all have been met, in any order. A guess takes one of the automaton's jumps that are open,
    and otherwise does nothing. The run is finished once every way on satisfies the formula, and fails once none does.
    A step that terminates the episode is judged as if its label repeated for ever, and a time-out settles nothing.

    Each accepting step pays, and a `Runner` ends the episode there with the rules' `stop_chance`, as in Hahn et al.
    (2019). A run that satisfies the formula then earns 1 / `stop_chance` accepting steps on average, however slowly
    they come. So that is what finishing pays.

    Attributes:
        ldba: the automaton, with all its acceptance sets.
    """

    rewards: Rewards

    def __init__(self, formula: Ltl | Ldba, rules: Rules) -> None:
        rules.require_no_finish("LTL")
        self.rewards = rewards = rules.rewards or LTL_REWARDS
        if rewards.subgoal not in (None, 0, rewards.step):
            raise SattlError("LTL has no subgoals to pay for. To reward progress, pass shaping=sattl.Shaping(...).")
        self.stop_chance = rules.stop_chance
        self.ldba = formula if isinstance(formula, Ldba) else compile_ldba(formula, max_states=rules.max_states)
        automaton = _with_memory(self.ldba, WorkBudget(rules.max_states))
        nodes, roots, targets, marks = automaton.edges
        transitions = Transitions(automaton.atoms, nodes, np.array(roots, np.int32), np.array(targets, np.int32))
        guesses = max(map(len, automaton.jumps))
        padded = [[*jumps, *[state] * (guesses - len(jumps))] for state, jumps in enumerate(automaton.jumps)]
        jumps = np.array(padded, np.int32)
        is_marked = np.array(marks, bool)
        distances = _distances(transitions, is_marked, jumps, rules.labels)

        is_certain = np.array([automaton.verdict(state) is True for state in range(len(roots))])[targets]
        is_lost = distances[targets] == UNREACHABLE
        midway = np.select([is_certain, is_lost, is_marked], [_FINISH, _VIOLATION, _ACCEPT], _STEP)
        paid = np.stack([midway, midway, np.where(is_lost, _VIOLATION, _UNFINISHED)], 1)
        failure = rewards.violation if rewards.failure is None else rewards.failure
        payments = [
            Payment(rewards.step),
            Payment(rewards.goal, accepting=True),
            Payment(rewards.goal / (rules.stop_chance or 1), finished=True, accepting=True),
            Payment(failure, failed=True, violation=True),
            Payment(failure, failed=True),
        ]
        # One more edge, which no label leads to, finishes a run that is satisfied as its episode terminates.
        transitions = transitions._replace(targets=np.append(transitions.targets, 0))
        paid = np.vstack([paid, [_FINISH] * 3])
        super().__init__(formula, rules, transitions, 0, payments, paid, distances, jumps, for_ever=len(targets))

    @property
    def fingerprint(self) -> bytes:
        """A formula is the same task whatever it pays, so this is always that of the default rewards."""
        plain = replace(self.rules, rewards=None, stop_chance=Rules.stop_chance)
        return super().fingerprint if self.rules == plain else LtlMachine(self.ldba, plain).fingerprint


def _with_memory(ldba: Ldba, budget: WorkBudget) -> Ldba:
    """The automaton with one acceptance set, whose states remember which sets were met and which jumps are open.

    A jump is open if it could as well have been taken a step earlier: under `FG a`, just after an `a`. A run that is
    going to succeed loses one step by that at most, and an agent that explores is spared the hopeless guesses.
    """
    nodes, roots, targets, marks = ldba.edges
    every_set = (1 << ldba.num_sets) - 1
    is_sink = [ldba.verdict(state) is not None for state in range(ldba.num_states)]
    opened: list[tuple[int, tuple[int, ...]]] = [(edge, ()) for edge in range(len(targets))]  # each with what it opens

    def leaf(edges: tuple[int, ...]) -> int:
        reached = {targets[edge] for edge in edges[1:]}
        opened.append((edges[0], tuple(state for state in ldba.jumps[targets[edges[0]]] if state in reached)))
        budget.spend(len(edges))
        return len(opened) - 1

    joint = JointDiagrams([nodes], leaf, budget, first=len(nodes))
    joint_roots = [
        joint.join((root, *(roots[state] for state in jumps))) if jumps else root
        for root, jumps in zip(roots, ldba.jumps, strict=True)
    ]
    leaves = Leaves(np.vstack([nodes, joint.nodes]), len(opened), budget)

    def row_of(key: _Memory) -> tuple[int, dict[int, tuple[_Memory, int]], list[_Memory]]:
        state, seen, open_jumps = key
        redirected = {}
        for number in leaves.of(joint_roots[state]):
            edge, opens = opened[number]
            is_lap = seen | marks[edge] == every_set
            remembered = 0 if is_lap or is_sink[targets[edge]] else seen | marks[edge]
            redirected[number] = (targets[edge], remembered, opens), int(is_lap)
        return joint_roots[state], redirected, [(jumped, 0, ()) for jumped in open_jumps]

    start: _Memory = (0, 0, ())
    assembled = assemble(leaves, start, row_of, budget)
    return Ldba(ldba.atoms, Edges(*assembled[:4]), assembled[4], num_sets=1)


def _distances(
    transitions: Transitions, is_marked: NDArray[np.bool_], jumps: Ints, labels: Iterable[Label] | None
) -> Ints:
    """Per state, the steps and jumps to take a marked edge after which others can follow for ever, or `UNREACHABLE`."""
    atoms, tests, roots, targets = transitions
    goal = len(roots)  # one more state, to which the marked edges are made to lead
    is_goal = np.arange(goal + 1) == goal
    roots = np.append(roots, np.int32(~len(targets)))
    jumps = np.vstack([jumps, np.full((1, jumps.shape[1]), goal, np.int32)])
    while True:
        redirected = np.append(np.where(is_marked, goal, targets), goal).astype(np.int32)
        distances = Transitions(atoms, tests, roots, redirected).distances(is_goal, labels, jumps)[:-1]
        leads_on = is_marked & (distances[targets] < UNREACHABLE)
        if np.array_equal(leads_on, is_marked):
            return distances
        is_marked = leads_on
