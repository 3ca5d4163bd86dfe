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

from sattl.episodes.tasks import CompiledTask, Tasks
from sattl.errors import SattlError, require_known, require_whole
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


class StateEncoding(ABC):
    """The keys that a wrapper adds to an observation."""

    @abstractmethod
    def spaces(self) -> dict[str, spaces.Space]:
        """The space of each key."""

    @abstractmethod
    def require_fits(self, machine: Machine) -> None:
        """Refuse a machine whose states those spaces cannot hold."""

    @abstractmethod
    def show(self, machine: Any, state: int) -> dict[str, Any]:
        """The value of each key."""


@dataclass(frozen=True, eq=False)
class TaskBits(StateEncoding):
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
class StateNumber(StateEncoding):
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
class Effects(StateEncoding):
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


def encoding_for(
    tasks: Tasks[CompiledTask], atoms: Sequence[str] | None, max_tasks: int, examples: Sequence[Machine] = ()
) -> StateEncoding:
    """The smallest encoding that fits the tasks.

    Args:
        atoms, max_tasks: what bounds a sampler's tasks, as for `TaskWrapper`.
        examples: the machines of `tasks.examples`, if the caller has drawn those already.
    """
    if tasks.sampler and atoms is None:
        raise SattlError("with a sampler, pass atoms=[...]: the names that its formulas may use")
    names = tuple(dict.fromkeys(atoms or ()))
    machines = examples or [task.machine for task in tasks.examples(1)]
    sattl = [machine for machine in machines if isinstance(machine, TaskMachine)]
    used = tuple(dict.fromkeys(atom for machine in machines for atom in machine.atoms))
    if tasks.sampler:
        most = require_whole("max_tasks", max_tasks, 1)
        return TaskBits(most, names, _TOKENS_PER_TASK * most) if sattl else Effects(names)
    if len(sattl) == len(machines):
        most = max(len(machine.positions.tasks) for machine in sattl)
        if tasks.is_single:
            return TaskBits(most)
        return TaskBits(most, used, max(len(_tokens(machine.source, used)) for machine in sattl))
    if tasks.is_single and isinstance(machines[0], GraphMachine):
        return StateNumber(machines[0].num_states)
    return Effects(tuple(dict.fromkeys([*names, *used])))


@lru_cache(maxsize=4096)
def encoded(encoding: StateEncoding, machine: Machine, state: int) -> dict[str, Any]:
    """A state's part of the observation. Its arrays are shared, so callers must copy them."""
    return encoding.show(machine, state)


@lru_cache(maxsize=256)
def _fingerprint(machine: Machine) -> bytes:
    return machine.fingerprint


def _effect(machine: Machine, state: int, atom: str) -> Effect:
    """What a step on which only `atom` holds would do in a state."""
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
