"""Finds the check for a formula or a reward machine."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from sattl.errors import LimitError
from sattl.logic.ltlf import Ltlf
from sattl.logic.semantics import Semantics
from sattl.logic.syntax import Formula
from sattl.machines.catalogue import build_machine
from sattl.machines.graphs.reward_machine import RewardMachine
from sattl.machines.rules import Finish, Rules
from sattl.machines.tasks.machine import TaskMachine
from sattl.traces.checking import Check
from sattl.traces.formula_check import FormulaCheck
from sattl.traces.ltlf_check import LtlfCheck
from sattl.traces.machine_check import MachineCheck

_REWARDED_STATES = 2000  # an LTLf verdict needs no DFA, so it does not wait for a large one


def checks_of(
    source: Formula | Ltlf | RewardMachine,
    semantics: Semantics,
    dialect: str | None,
    finish: Finish,
    max_states: int,
    max_events: int,
) -> Callable[[], Check]:
    """A function that makes a fresh check for each trace."""
    if isinstance(source, Formula):
        return partial(FormulaCheck, TaskMachine(source, Rules(finish=finish)), semantics, max_events)
    if isinstance(source, RewardMachine):
        return partial(MachineCheck, build_machine(source, Rules(finish=finish, max_states=max_states)), max_events)
    machine = None
    with suppress(LimitError):
        machine = build_machine(source, Rules(finish=finish, max_states=min(max_states, _REWARDED_STATES)))
    return partial(LtlfCheck, source, dialect or "spot", machine, max_events)
