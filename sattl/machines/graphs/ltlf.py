"""An LTLf formula as a machine, through its minimal DFA."""

import numpy as np

from sattl.dfa.compiler import compile_dfa
from sattl.dfa.dfa import Dfa
from sattl.errors import SattlError
from sattl.logic.ltlf import Ltlf
from sattl.machines.graphs.kernel import UNREACHABLE
from sattl.machines.graphs.machine import GraphMachine, Payment
from sattl.machines.graphs.transitions import Transitions
from sattl.machines.rewards import Rewards
from sattl.machines.rules import Rules

_STEP, _FINISH, _VIOLATION, _UNFINISHED = range(4)  # the payments


class LtlfMachine(GraphMachine):
    """Its states are the DFA's.

    Attributes:
        finish: the finishing rule in force, `first` or `end`.
    """

    rewards: Rewards

    def __init__(self, formula: Ltlf | Dfa, rules: Rules) -> None:
        self.dfa = dfa = formula if isinstance(formula, Dfa) else compile_dfa(formula, max_states=rules.max_states)
        self.finish = rules.finish if rules.finish != "auto" else "end" if dfa.accepts([()]) else "first"
        self.rewards = rewards = rules.rewards or Rewards.sparse()
        if rewards.subgoal not in (None, 0, rewards.step):
            raise SattlError("LTLf has no subgoals to pay for. To reward progress, pass shaping=sattl.Shaping(...).")

        tests, roots, accepting = dfa.graph
        transitions = Transitions(dfa.atoms, tests, roots, np.arange(dfa.num_states, dtype=np.int32))
        distances = transitions.distances(accepting, rules.labels)
        midway = np.where(distances == UNREACHABLE, _VIOLATION, _STEP)  # by the state entered, as are the next two
        last = np.where(accepting, _FINISH, np.where(midway == _VIOLATION, _VIOLATION, _UNFINISHED))
        if self.finish == "first":
            midway[accepting] = _FINISH
            paid = [midway, midway, last]
        else:
            midway[transitions.distances(~accepting, rules.labels) == UNREACHABLE] = _FINISH
            paid = [midway, last, last]

        failure = rewards.violation if rewards.failure is None else rewards.failure
        payments = [
            Payment(rewards.step),
            Payment(rewards.goal, finished=True),
            Payment(failure, failed=True, violation=True),
            Payment(failure, failed=True),
        ]
        super().__init__(formula, rules, transitions, 0, payments, np.stack(paid, 1), distances)
