"""A machine, one run at a time."""

from typing import Any, Unpack

from sattl.display.notebook import html_automaton
from sattl.logic.ltlf import Ltlf
from sattl.logic.syntax import Task
from sattl.machines.catalogue import Specification, build_machine
from sattl.machines.machine import Machine
from sattl.machines.rewards import Rewards
from sattl.machines.rules import RuleKeywords, Rules
from sattl.machines.run import Run


class Monitor(Run):
    """Follows a task step by step, and pays its rewards. Once the run is over, further steps pay 0.

    Args:
        formula: SATTL, an `Ltlf` or its `Dfa`, an `Ltl` or its `Ldba`, or a `RewardMachine`.
        rewards: by default the paper's for SATTL, and `Rewards.sparse()` for LTLf.
            LTL pays 1 at each accepting step.
        rules: `stop_at_violation`, `finish`, `labels`, `shaping`, `stop_chance` and `max_states`.
            docs/rewards.md describes them.

    Attributes:
        machine: the compiled `Machine`, whose `step` is a pure function of `state`.
        violations, completed: how many steps were each since the last `reset()`.
        total_reward: what those steps paid in all.
    """

    def __init__(
        self, formula: Specification, *, rewards: Rewards | None = None, **rules: Unpack[RuleKeywords]
    ) -> None:
        self._attach(build_machine(formula, Rules.of(rewards, rules)))

    def _attach(self, machine: Machine) -> None:
        self.machine = machine
        self.formula = machine.source
        self.rewards = machine.rewards
        super().__init__(machine.kernel)

    @property
    def task(self) -> Task | None:
        """For SATTL, the atomic task to show an agent now, or None once the run is over."""
        return self.machine.task(self.state)

    @property
    def owed(self) -> Ltlf | None:
        """For SATTL, the LTLf that the coming steps still owe, under the `next-step` reading."""
        return self.machine.owed(self.state)

    def _repr_html_(self) -> str:
        return html_automaton(f"Monitor of {self.formula}", lambda: self.machine.drawing(self.state))

    def __reduce__(self) -> tuple[Any, ...]:
        return monitor_of, (self.machine,), self.__getstate__()


def monitor_of(machine: Machine) -> Monitor:
    """A fresh run of a machine, under its own rules."""
    monitor = Monitor.__new__(Monitor)
    monitor._attach(machine)
    return monitor
