"""Where a wrapper's tasks come from."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sattl.errors import SattlError, require_whole
from sattl.logic.endings import require_playable
from sattl.logic.labels import as_label
from sattl.logic.syntax import Formula
from sattl.machines.catalogue import Specification, build_machine, is_specification
from sattl.machines.machine import Machine
from sattl.machines.rules import Rules
from sattl.wrappers.views import View, view_for_list, view_for_one, view_for_sampler

Sampler = Callable[[np.random.Generator], Specification]
Formulas = Specification | Sequence[Specification] | Sampler


class TaskSource:
    """One task, a list or a sampler, as machines.

    Attributes:
        known: the machines of the list or, for a sampler, one that it gave.
        view: how any of them is shown to an agent.
    """

    view: View

    def __init__(self, formulas: Formulas, rules: Rules, atoms: Sequence[str] | None, max_tasks: int) -> None:
        self.rules, self.fixed = rules, is_specification(formulas)
        self._sampler = formulas if callable(formulas) else None
        self._held_back: list[Machine] = []
        names = sorted(as_label(atoms)) if isinstance(atoms, set | str) else list(atoms or ())
        if self._sampler:
            if atoms is None:
                raise SattlError("with a sampler, pass atoms=[...]: the names that its formulas may use")
            self.known = [self._probe(self._sampler)]
            self.view = view_for_sampler(self.known[0], names, require_whole("max_tasks", max_tasks, 1))
            return
        listed: Any = formulas if isinstance(formulas, Sequence) and not self.fixed else [formulas]
        self.known = [self._compile(formula) for formula in listed]
        if not self.known:
            raise SattlError("the list of formulas is empty")
        self.view = view_for_one(self.known[0]) if self.fixed else view_for_list(self.known, names)

    def draw(self, rng: np.random.Generator) -> Machine:
        if not self._sampler:
            return self.known[rng.integers(len(self.known))]
        return self.admit(self._held_back.pop() if self._held_back else self._sampler(rng))

    def admit(self, formula: Specification) -> Machine:
        """The machine for a formula that was not known when the observation space was made."""
        machine = self._compile(formula)
        self.view.require_fits(machine)
        return machine

    def _compile(self, formula: Specification) -> Machine:
        machine = build_machine(formula, self.rules)
        if isinstance(machine.source, Formula):
            require_playable(machine.source)
        return machine

    def _probe(self, sampler: Sampler) -> Machine:
        """Ask what kind of task a sampler gives. One that ignores the generator has an order, which is kept."""
        rng = task_stream(0)
        untouched = rng.bit_generator.state
        machine = self._compile(sampler(rng))
        if rng.bit_generator.state == untouched:
            self._held_back.append(machine)
        return machine


def task_stream(seed: int | None, run: int | None = None) -> np.random.Generator:
    """The generator for drawing formulas, unrelated to the one that the base environment makes from `seed`."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(1,) if run is None else (2, run)))


def split_options(options: dict[str, Any] | None) -> tuple[Any, dict[str, Any] | None]:
    """The formula that a reset was given, if any, and a copy of the options that are the base environment's."""
    if not options:
        return None, options
    others = dict(options)
    return others.pop("formula", None), others or None
