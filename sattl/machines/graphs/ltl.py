"""An LTL formula as a machine, through its limit-deterministic Büchi automaton."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from sattl.dfa.budget import Budget
from sattl.errors import SattlError
from sattl.logic.labels import Label
from sattl.logic.ltl import Ltl
from sattl.machines.graphs.kernel import UNREACHABLE
from sattl.machines.graphs.machine import GraphMachine, Payment
from sattl.machines.graphs.transitions import Ints, Transitions
from sattl.machines.rewards import Rewards
from sattl.machines.rules import Rules
from sattl.omega.compiler import compile_ldba
from sattl.omega.ldba import Ldba

# Failing must pay what never accepting does. Otherwise a policy could gain by trading successes for fewer violations.
_DEFAULT_REWARDS = Rewards(step=0.0, violation=0.0)
_STEP, _ACCEPT, _FINISH, _VIOLATION, _UNFINISHED = range(5)  # the payments


class LtlMachine(GraphMachine):
    """Its states are the automaton's, each with the acceptance sets that were met since the last accepting step.

    A step is accepting once all have been met, in any order. A guess is one of the automaton's jumps, and does nothing
    in a state that has fewer. The run is finished once every way on satisfies the formula, and fails once none does.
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
        self.rewards = rewards = rules.rewards or _DEFAULT_REWARDS
        if rewards.subgoal not in (None, 0, rewards.step):
            raise SattlError("LTL has no subgoals to pay for. To reward progress, pass shaping=sattl.Shaping(...).")
        self.ldba = formula if isinstance(formula, Ldba) else compile_ldba(formula, max_states=rules.max_states)
        automaton = self.ldba.with_one_set(Budget(rules.max_states))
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
