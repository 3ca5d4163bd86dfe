"""Where a wrapper's formulas come from, and how their state is shown to an agent."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from sattl.automata.program import compile_program, require_playable
from sattl.errors import SattlError, require_known, require_whole
from sattl.logic import ltlf, syntax
from sattl.logic.labels import as_label
from sattl.logic.parser import as_formula
from sattl.logic.syntax import Formula
from sattl.logic.tree import Node

Sampler = Callable[[np.random.Generator], Formula | str]
Formulas = Formula | str | Sequence[Formula | str] | Sampler

# Token ids: 0 is padding, then these, then the atoms.
_SYMBOLS = (syntax.Choice, syntax.Sequence, syntax.Task, ltlf.Or, ltlf.And, ltlf.Not, ltlf.TRUE, ltlf.FALSE, ltlf.END)
_TOKENS_PER_TASK = 16


class TaskSource:
    """`task` marks the offered tasks, then the safe ones. If formulas vary, `formula` says which it is."""

    def __init__(self, formulas: Formulas, atoms: Sequence[str] | None, max_tasks: int) -> None:
        self.sampler = formulas if callable(formulas) else None
        self.fixed = isinstance(formulas, Formula | str)
        if self.sampler:
            if atoms is None:
                raise SattlError("with a sampler, pass atoms=[...]: the names that its formulas may use")
            self.atoms = sorted(as_label(atoms)) if isinstance(atoms, set | str) else list(dict.fromkeys(atoms))
            self.tasks = require_whole("max_tasks", max_tasks, 1)
            self.length = _TOKENS_PER_TASK * self.tasks
            return
        listed: Any = formulas if isinstance(formulas, Sequence) and not self.fixed else [formulas]
        self.formulas = [as_formula(formula) for formula in listed]
        if not self.formulas:
            raise SattlError("the list of formulas is empty")
        self.atoms = list(dict.fromkeys(atom for formula in self.formulas for atom in formula.atoms))
        self.tasks = max(len(compile_program(formula).positions.tasks) for formula in self.formulas)
        self.length = max(len(self._prefix(formula)) for formula in self.formulas)
        for formula in self.formulas:
            require_playable(formula)

    def spaces(self) -> dict[str, spaces.Space]:
        state: dict[str, spaces.Space] = {"task": spaces.MultiBinary(2 * self.tasks)}
        if not self.fixed:
            state["formula"] = spaces.MultiDiscrete([1 + len(_SYMBOLS) + len(self.atoms)] * self.length)
        return state

    def draw(self, rng: np.random.Generator) -> Formula:
        if not self.sampler:
            return self.formulas[rng.integers(len(self.formulas))]
        formula = as_formula(self.sampler(rng))
        require_playable(formula)
        for atom in formula.atoms:
            require_known("atom", atom, self.atoms)
        if len(compile_program(formula).positions.tasks) > self.tasks or len(self._prefix(formula)) > self.length:
            raise SattlError(f"the sampled formula '{formula}' does not fit the observation. Raise max_tasks.")
        return formula

    def tokens(self, formula: Formula) -> NDArray[np.int64]:
        tokens = self._prefix(formula)
        return np.array(tokens + [0] * (self.length - len(tokens)), np.int64)

    def marks(self, sets: NDArray[np.uint64]) -> NDArray[np.int8]:
        """From the kernel's words [runs, 2, words] to bits [runs, 2 * tasks]."""
        bits = np.unpackbits(sets.astype("<u8").view(np.uint8), axis=2, count=self.tasks, bitorder="little")
        return bits.reshape(len(sets), -1).view(np.int8)

    def _prefix(self, formula: Formula) -> list[int]:
        """Polish notation, in which an operator with n operands is written n - 1 times."""
        ids: dict[object, int] = {s: n for n, s in enumerate([*_SYMBOLS, *map(ltlf.Atom, self.atoms)], 1)}
        tokens: list[int] = []
        pending: list[Node] = [formula]
        while pending:
            node = pending.pop()
            tokens += [ids[type(node) if node.children else node]] * max(len(node.children) - 1, 1)
            pending += reversed(node.children)
        return tokens


def task_stream(seed: int | None, run: int | None = None) -> np.random.Generator:
    """The generator for drawing formulas, unrelated to the one that the base environment makes from `seed`."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(1,) if run is None else (2, run)))


@lru_cache(maxsize=4096)
def task_text(task: Formula | None) -> str:
    return "" if task is None else str(task)


def require_labeller(labeller: object) -> None:
    if not callable(labeller):
        raise SattlError(f"labeller must be a function (env, observation, info) -> atoms, not {labeller!r}")
