"""Finds the machine for a task. A machine is a subclass of `Machine`, and a line in `MACHINES`."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from sattl.dfa.dfa import Dfa
from sattl.errors import SattlError
from sattl.logic.ltl import Ltl
from sattl.logic.ltlf import Ltlf
from sattl.logic.parser import parse
from sattl.logic.syntax import Formula
from sattl.machines.graphs.ltl import LtlMachine
from sattl.machines.graphs.ltlf import LtlfMachine
from sattl.machines.graphs.reward_machine import CompiledRewardMachine, RewardMachine
from sattl.machines.machine import Machine
from sattl.machines.rules import Rules
from sattl.machines.tasks.machine import TaskMachine
from sattl.omega.ldba import Ldba

Specification = str | Formula | Ltlf | Dfa | Ltl | Ldba | RewardMachine | Machine

MACHINES: dict[type, Callable[[Any, Rules], Machine]] = {
    Formula: TaskMachine,
    Ltlf: LtlfMachine,
    Dfa: LtlfMachine,
    Ltl: LtlMachine,
    Ldba: LtlMachine,
    RewardMachine: CompiledRewardMachine,
}


def is_specification(value: object) -> bool:
    """Whether a value is one task that `build_machine` takes, and not a list or a sampler."""
    return isinstance(value, (str, Machine, *MACHINES))


def build_machine(source: Specification, rules: Rules) -> Machine:
    """A task's machine under some rules. Text is SATTL. The last ones built are kept, so that a reset is quick."""
    if isinstance(source, Machine):
        return source if source.rules == rules else _build(source.source, rules)
    if not is_specification(source):
        raise SattlError(
            "a formula must be SATTL text, or what parse, parse_ltlf, parse_ltl, compile_dfa, compile_ldba or "
            f"load_reward_machine returns, not {type(source).__name__}"
        )
    return _build(source, rules)


@lru_cache(maxsize=256)
def _build(source: Specification, rules: Rules) -> Machine:
    if isinstance(source, str):
        return _build(parse(source), rules)
    return next(build for kind, build in MACHINES.items() if isinstance(source, kind))(source, rules)
