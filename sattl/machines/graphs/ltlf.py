"""An LTLf formula as a machine, through minimal DFAs."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sattl.dfa.budget import Budget
from sattl.dfa.compiler import compile_dfa, compile_graph
from sattl.dfa.dfa import Dfa
from sattl.dfa.graph import Graph
from sattl.errors import SattlError
from sattl.logic.ltlf import FALSE, AtEnd, Ltlf
from sattl.machines.graphs.finishing import on_stopping, on_termination
from sattl.machines.graphs.kernel import UNREACHABLE
from sattl.machines.graphs.machine import GraphMachine, Payment
from sattl.machines.graphs.transitions import Transitions, synchronous_product
from sattl.machines.rewards import Rewards
from sattl.machines.rules import Rules

_STEP, _FINISH, _VIOLATION, _UNFINISHED = range(4)  # the payments


class _Verdicts(NamedTuple):
    """An automaton and, for each way in which an episode can end, the states in which the task is then finished."""

    transitions: Transitions
    at_time_out: NDArray[np.bool_]
    on_termination: NDArray[np.bool_]
    on_stopping: NDArray[np.bool_]


class LtlfMachine(GraphMachine):
    """Its states are those of the formula's DFA, split where the way in which an episode ends would matter.

    Attributes:
        dfa: that automaton.
        finish: `end` if it has no goal to meet, or doing nothing satisfies it. It is then judged when the episode ends,
            and fails at a time-out that leaves it unsatisfied. Otherwise `first`.
    """

    rewards: Rewards

    def __init__(self, formula: Ltlf | Dfa, rules: Rules) -> None:
        self.rewards = rewards = rules.rewards or Rewards.sparse()
        if rewards.subgoal not in (None, 0, rewards.step):
            raise SattlError("LTLf has no subgoals to pay for. To reward progress, pass shaping=sattl.Shaping(...).")
        dfa = formula if isinstance(formula, Dfa) else compile_dfa(formula, max_states=rules.max_states)
        transitions, at_time_out, terminating, stopping = _verdicts(dfa, rules)
        self.dfa = Dfa(dfa.atoms, Graph(transitions.tests, transitions.roots, at_time_out))
        needs_a_goal = stopping.any() and not terminating[transitions.successors(frozenset())[0]]
        self.finish = "first" if rules.finish == "first" or needs_a_goal else "end"

        goals = np.stack([at_time_out, terminating, ~terminating])
        to_satisfying, to_finishing, to_doubt = transitions.distances(goals, rules.labels)
        is_certain = to_doubt == UNREACHABLE
        is_lost = to_satisfying == UNREACHABLE

        # Each payment depends on the state that a step enters.
        midway = np.select([stopping | is_certain, is_lost], [_FINISH, _VIOLATION], _STEP)
        unsatisfied = _UNFINISHED if self.finish == "end" else _STEP
        timed_out = np.select([at_time_out, is_lost], [_FINISH, _VIOLATION], unsatisfied)
        terminated = np.select([terminating, is_lost], [_FINISH, _VIOLATION], _UNFINISHED)

        failure = rewards.violation if rewards.failure is None else rewards.failure
        payments = [
            Payment(rewards.step),
            Payment(rewards.goal, finished=True),
            Payment(failure, failed=True, violation=True),
            Payment(failure, failed=True),
        ]
        paid = np.stack([midway, timed_out, terminated], 1)
        distances = np.where(to_finishing == UNREACHABLE, to_satisfying, to_finishing)
        if self.finish == "end" and distances[0] == 1 and not transitions.is_entered(0):
            distances[0] = 0  # the start rejects only because the trace is empty, so to leave it is no progress
        super().__init__(formula, rules, transitions, 0, payments, paid, distances)

    @property
    def fingerprint(self) -> bytes:
        """A formula is the same task whatever it pays, so this is always that of the default rewards."""
        if self.rules.rewards is None:
            return super().fingerprint
        return LtlfMachine(self.source, replace(self.rules, rewards=None)).fingerprint


def _verdicts(dfa: Dfa, rules: Rules) -> _Verdicts:
    """The finishing rule, applied to a DFA's formula or, if it was stored without one, to its states."""
    accepting = dfa.graph.accepting
    transitions = Transitions.of_dfa(dfa.atoms, dfa.graph)
    if rules.finish == "first":
        return _Verdicts(transitions, accepting, accepting, accepting)
    if dfa.formula is None:
        resting = _is_resting(transitions, accepting)
        verdicts = _Verdicts(transitions, accepting, resting, resting & _has_a_lasting_goal(transitions, accepting))
    elif isinstance(dfa.formula, AtEnd):  # a purely past formula has no goals to read off its text
        stopping = accepting & _has_a_lasting_goal(transitions, accepting)
        verdicts = _Verdicts(transitions, accepting, accepting, stopping)
    else:
        verdicts = _verdicts_of_formula(dfa, dfa.formula, Budget(rules.max_states))
    is_met_by_doing_nothing = verdicts.on_stopping[verdicts.transitions.successors(frozenset())[0]]
    if rules.finish == "end" or is_met_by_doing_nothing:
        return verdicts._replace(on_stopping=np.zeros_like(verdicts.on_stopping))
    return verdicts


def _verdicts_of_formula(dfa: Dfa, formula: Ltlf, budget: Budget) -> _Verdicts:
    """Most formulas are their own stricter forms, and need only the one DFA."""
    forms = [formula, on_termination(formula), on_stopping(formula)]
    graphs: dict[Ltlf, Graph] = {formula: dfa.graph}
    for form in forms:
        if form not in graphs and form is not FALSE:
            graphs[form] = compile_graph(form, dfa.atoms, budget)
    transitions, members = synchronous_product(dfa.atoms, list(graphs.values()), budget)
    accepting = {form: graph.accepting[states] for (form, graph), states in zip(graphs.items(), members, strict=True)}
    nowhere = np.zeros(len(transitions.roots), bool)
    return _Verdicts(transitions, *(accepting.get(form, nowhere) for form in forms))


def _is_resting(transitions: Transitions, accepting: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Per state, whether it accepts and plainly waits for no next step.

    A DFA does not say which of its states accept only by a weak next. Such a state moves on to another accepting one
    once the next step has come. So a state counts if it never does, or if doing nothing leaves it as it is.
    """
    states = np.arange(len(accepting))
    moves_on = [any(accepting[after] for after in transitions.neighbours(state) - {state}) for state in states.tolist()]
    return accepting & (~np.array(moves_on) | (transitions.successors(frozenset()) == states))


def _has_a_lasting_goal(transitions: Transitions, accepting: NDArray[np.bool_]) -> bool:
    """Whether a DFA can wait for something which, once met, is never owed again."""
    waiting = ~accepting & (transitions.distances(accepting, None) < UNREACHABLE)
    can_wait_again = transitions.distances(waiting, None) < UNREACHABLE
    waits = waiting[1:].any() or 0 in transitions.neighbours(0)  # state 0 rejects even where nothing is awaited
    return bool(waits and not can_wait_again[accepting].any())
