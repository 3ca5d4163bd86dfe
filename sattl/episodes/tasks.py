"""Where episodes' tasks come from: one task, a list to draw from, or a sampler."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from sattl.errors import SattlError
from sattl.logic.endings import require_playable
from sattl.logic.ltl import Ltl
from sattl.logic.syntax import Formula
from sattl.machines.catalogue import Specification, build_machine
from sattl.machines.graphs.reward_machine import RewardMachine
from sattl.machines.machine import Machine
from sattl.machines.rewards import Rewards
from sattl.machines.rules import Rules
from sattl.omega.ldba import Ldba
from sattl.routes.alphabet import Alphabet
from sattl.routes.guide import Guide

Sampler = Callable[[np.random.Generator], Specification]
Formulas = Specification | Sequence[Specification] | Sampler  # what users pass as `formula`

Prepared = TypeVar("Prepared")


class Tasks(Generic[Prepared]):
    """What a user gave as `formula`, in one form.

    Args:
        given: one task, a list of them, or a function from a NumPy generator to one.
        prepare: checks each task, and turns it into whatever the caller works with.

    Attributes:
        listed: the one task or the list, prepared. It is empty for a sampler.
        sampler: the function, if it is one.
        is_single: whether it is one task, and not a list or a sampler.
    """

    def __init__(self, given: Formulas, prepare: Callable[[Specification], Prepared]) -> None:
        self.sampler = given if callable(given) else None
        self.is_single = False
        self.listed: tuple[Prepared, ...] = ()
        if isinstance(given, Sequence) and not isinstance(given, str):
            if not given:
                raise SattlError("the list of formulas is empty")
            self.listed = tuple(map(prepare, given))
        elif not callable(given):
            self.is_single = True
            self.listed = (prepare(given),)
        self._prepare = prepare
        self._checks: list[Callable[[Prepared], object]] = []
        self._held_back: list[Specification] = []

    def require(self, check: Callable[[Prepared], object]) -> None:
        """Let `check` refuse any task: those listed now, and the others as they come."""
        self._checks.append(check)
        for task in self.listed:
            check(task)

    def admit(self, task: Specification) -> Prepared:
        """Prepare and check a task that is not listed, such as one that a reset is given."""
        prepared = self._prepare(task)
        for check in self._checks:
            check(prepared)
        return prepared

    def draw(self, word: int) -> Prepared:
        """An episode's task, given 64 random bits."""
        if self.sampler is None:
            return self.listed[(word >> 32) % len(self.listed)]
        return self.admit(self._held_back.pop(0) if self._held_back else self.sampler(np.random.default_rng(word)))

    def examples(self, count: int) -> Sequence[Prepared]:
        """The listed tasks, or `count` from the sampler.

        A sampler that ignores its generator has an order of its own. What it gave here is then drawn first.
        """
        if self.sampler is None:
            return self.listed
        rng = np.random.default_rng(0)
        untouched = rng.bit_generator.state
        sampled = [self.sampler(rng) for _ in range(count)]
        if rng.bit_generator.state == untouched:
            self._held_back += sampled
        return list(map(self.admit, sampled))


class CompiledTask(NamedTuple):
    """A task's machine and, in a world whose labels are known, its guide."""

    machine: Machine
    guide: Guide | None = None


def compiled_tasks(
    given: Formulas, rules: Rules, default_rewards: Rewards | None = None, alphabet: Alphabet | None = None
) -> Tasks[CompiledTask]:
    """Tasks as a `Runner` takes them.

    Args:
        given: as for `Tasks`.
        rules: those of every machine.
        default_rewards: what a formula pays if the rules name no rewards. LTL and reward machines have their own.
        alphabet: the world's labels, if they are known.
    """
    return Tasks(given, partial(_compile, rules, replace(rules, rewards=rules.rewards or default_rewards), alphabet))


@lru_cache(maxsize=4096)
def describe(task: CompiledTask, state: int) -> str:
    """What is to be done in a state, as text. With a guide, that is the SATTL task of coming nearer to finishing."""
    return str(task.guide.task(state) or "") if task.guide else task.machine.describe(state)


def _compile(rules: Rules, formula_rules: Rules, alphabet: Alphabet | None, task: Specification) -> CompiledTask:
    source = task.source if isinstance(task, Machine) else task
    own_rules = rules if isinstance(source, RewardMachine | Ltl | Ldba) else formula_rules
    if alphabet:
        guide = alphabet.guide(source, own_rules)
        return CompiledTask(guide.machine, guide)
    machine = build_machine(task, own_rules)
    if isinstance(machine.source, Formula):
        require_playable(machine.source)
    return CompiledTask(machine)
