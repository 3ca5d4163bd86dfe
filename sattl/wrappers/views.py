"""How a machine's state is shown to an agent, so that reward is Markov. docs/wrapper.md lists the layouts."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from typing import Any

import numpy as np
from gymnasium import spaces

from sattl.errors import SattlError, require_known
from sattl.logic import ltlf, syntax
from sattl.logic.tree import Node
from sattl.machines.graphs.machine import GraphMachine
from sattl.machines.machine import Machine
from sattl.machines.tasks.machine import TaskMachine

# Token ids: 0 is padding, then these, then the atoms.
_SYMBOLS = (syntax.Choice, syntax.Sequence, syntax.Task, ltlf.Or, ltlf.And, ltlf.Not, ltlf.TRUE, ltlf.FALSE, ltlf.END)
_TOKENS_PER_TASK = 16
_CODE_BYTES = 8
_FOR_ANY = "For an observation that fits any task, make the wrapper with a list that holds LTLf, and with atoms=."


class View(ABC):
    @abstractmethod
    def spaces(self) -> dict[str, spaces.Space]: ...

    @abstractmethod
    def require_fits(self, machine: Machine) -> None: ...

    @abstractmethod
    def show(self, machine: Any, state: int) -> dict[str, Any]: ...


@dataclass(frozen=True, eq=False)
class TaskBits(View):
    """For SATTL. `task` marks the offered tasks, then the safe ones. If formulas vary, `formula` spells this one."""

    tasks: int
    atoms: tuple[str, ...] = ()
    length: int = 0  # of `formula`, which is left out if this is 0

    def spaces(self) -> dict[str, spaces.Space]:
        shown: dict[str, spaces.Space] = {"task": spaces.MultiBinary(2 * self.tasks)}
        if self.length:
            shown["formula"] = spaces.MultiDiscrete([1 + len(_SYMBOLS) + len(self.atoms)] * self.length)
        return shown

    def require_fits(self, machine: Machine) -> None:
        if not isinstance(machine, TaskMachine):
            raise SattlError(f"this wrapper's observation is laid out for SATTL. {_FOR_ANY}")
        for atom in machine.atoms if self.length else ():
            require_known("atom", atom, self.atoms)
        if len(machine.positions.tasks) > self.tasks or 0 < self.length < len(_tokens(machine.source, self.atoms)):
            raise SattlError(
                f"the formula '{machine.source}' does not fit the observation, which holds {self.tasks} atomic tasks. "
                "Make the wrapper with a list that has one as large, or with a sampler and a larger max_tasks."
            )

    def show(self, machine: TaskMachine, state: int) -> dict[str, Any]:
        bits = [tasks >> position & 1 for tasks in machine.sets(state) for position in range(self.tasks)]
        shown: dict[str, Any] = {"task": np.array(bits, np.int8)}
        if self.length:
            tokens = _tokens(machine.source, self.atoms)
            shown["formula"] = np.array(tokens + [0] * (self.length - len(tokens)), np.int64)
        return shown


@dataclass(frozen=True, eq=False)
class StateNumber(View):
    """For one LTLf formula or reward machine. `task` is its state."""

    states: int

    def spaces(self) -> dict[str, spaces.Space]:
        return {"task": spaces.Discrete(self.states)}

    def require_fits(self, machine: Machine) -> None:
        if not isinstance(machine, GraphMachine) or machine.num_states > self.states:
            raise SattlError(
                f"this wrapper's observation holds LTLf or a reward machine of at most {self.states} states. {_FOR_ANY}"
            )

    def show(self, machine: GraphMachine, state: int) -> dict[str, Any]:
        return {"task": np.int64(state)}


class Effect(IntEnum):
    """What one atom, holding alone, would do."""

    NOTHING = 0
    PROGRESS = 1
    DETOUR = 2  # it changes the state, to one no nearer to finishing
    FINISH = 3
    VIOLATION = 4


@dataclass(frozen=True, eq=False)
class Effects(View):
    """For any machines. `effects` has an `Effect` per atom, and `task` is a hash of the machine and its state."""

    atoms: tuple[str, ...]

    def spaces(self) -> dict[str, spaces.Space]:
        effects = spaces.MultiDiscrete([len(Effect)] * max(len(self.atoms), 1))
        return {"task": spaces.MultiBinary(8 * _CODE_BYTES), "effects": effects}

    def require_fits(self, machine: Machine) -> None:
        for atom in machine.atoms:
            require_known("atom", atom, self.atoms)

    def show(self, machine: Machine, state: int) -> dict[str, Any]:
        code = hashlib.blake2b(_fingerprint(machine) + f":{state:x}".encode(), digest_size=_CODE_BYTES).digest()
        effects = [_effect(machine, state, atom) for atom in self.atoms] or [Effect.NOTHING]
        return {
            "task": np.unpackbits(np.frombuffer(code, np.uint8)).view(np.int8),
            "effects": np.array(effects, np.int64),
        }


def view_for_one(machine: Machine) -> View:
    if isinstance(machine, TaskMachine):
        return TaskBits(len(machine.positions.tasks))
    return StateNumber(machine.num_states) if isinstance(machine, GraphMachine) else Effects(machine.atoms)


def view_for_list(machines: Sequence[Machine], atoms: Sequence[str]) -> View:
    used = tuple(dict.fromkeys(atom for machine in machines for atom in machine.atoms))
    sattl = [machine for machine in machines if isinstance(machine, TaskMachine)]
    if len(sattl) < len(machines):
        return Effects(tuple(dict.fromkeys([*atoms, *used])))
    length = max(len(_tokens(machine.source, used)) for machine in sattl)
    return TaskBits(max(len(machine.positions.tasks) for machine in sattl), used, length)


def view_for_sampler(sample: Machine, atoms: Sequence[str], max_tasks: int) -> View:
    names = tuple(dict.fromkeys(atoms))
    return (
        TaskBits(max_tasks, names, _TOKENS_PER_TASK * max_tasks) if isinstance(sample, TaskMachine) else Effects(names)
    )


@lru_cache(maxsize=4096)
def shown(view: View, machine: Machine, state: int) -> tuple[dict[str, Any], str]:
    """A state's part of the observation, whose arrays callers must copy, and its text for `info`."""
    return view.show(machine, state), machine.describe(state)


@lru_cache(maxsize=256)
def _fingerprint(machine: Machine) -> bytes:
    return machine.fingerprint


def _effect(machine: Machine, state: int, atom: str) -> Effect:
    after, step = machine.preview(state, [atom])
    if step.violation:
        return Effect.VIOLATION
    if step.completed:
        return Effect.FINISH if step.finished else Effect.PROGRESS
    return Effect.NOTHING if after == state else Effect.DETOUR


def _tokens(formula: syntax.Formula, atoms: Sequence[str]) -> list[int]:
    """Polish notation, in which an operator with n operands is written n - 1 times."""
    ids: dict[object, int] = {symbol: n for n, symbol in enumerate([*_SYMBOLS, *map(ltlf.Atom, atoms)], 1)}
    tokens: list[int] = []
    pending: list[Node] = [formula]
    while pending:
        node = pending.pop()
        tokens += [ids.get(type(node) if node.children else node, 0)] * max(len(node.children) - 1, 1)
        pending += reversed(node.children)
    return tokens
