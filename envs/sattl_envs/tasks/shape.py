"""A formula over slots, compiled once. A reset picks a shape and binds an object to each slot."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from sattl.errors import SattlError
from sattl.logic.endings import require_playable
from sattl.logic.syntax import Formula, Task
from sattl.machines.rewards import Rewards
from sattl.machines.rules import Rules
from sattl.machines.table import Table
from sattl.machines.tasks.machine import TaskMachine
from sattl_envs.tasks.instruction import Instruction, fit_merged, to_instruction
from sattl_envs.worlds.world import Family

MAX_SLOTS = 63  # with the empty label, the letters fill one word
MAX_STATES = 1024


class Outcome(IntEnum):
    """What a step does, as in engine/board.pxd."""

    STEP = 0
    VIOLATION = 1
    GOAL = 2  # a task is completed and others follow
    FINISH = 3
    OVER = 4  # the run had finished before


def payments(rewards: Rewards) -> list[float]:
    """The reward for each `Outcome`."""
    if not isinstance(rewards, Rewards):
        raise SattlError(f"rewards must be a sattl.Rewards(goal=..., step=..., violation=...), not {rewards!r}")
    subgoal = rewards.goal if rewards.subgoal is None else rewards.subgoal
    return [float(reward) for reward in (rewards.step, rewards.violation, subgoal, rewards.goal, 0)]


@dataclass(frozen=True, eq=False)
class Shape:
    """The slots are the formula's atoms. Sets of letters are integers, with the bits of `Table`."""

    formula: Formula
    pools: tuple[tuple[str, ...], ...]  # per slot
    distractors: tuple[str, ...]
    weight: float = 1.0
    shown: Task | None = None  # if set, the instruction is this whatever is rewarded

    def __post_init__(self) -> None:
        if len(self.pools) > MAX_SLOTS:
            raise SattlError(f"a map holds at most {MAX_SLOTS} kinds of task object, not {len(self.pools)}")
        require_playable(self.formula)
        for task in self._machine.positions.tasks:
            to_instruction(task)

    @cached_property
    def slots(self) -> tuple[str, ...]:
        return self.formula.atoms

    @cached_property
    def table(self) -> Table:
        """Letter 0 is the empty label, and letter i + 1 is slot i."""
        return self._machine.tabulate([(), *((slot,) for slot in self.slots)], MAX_STATES)

    @cached_property
    def successors(self) -> NDArray[np.int32]:
        """[state, whether time is up, letter]. Nothing else ends an episode in these worlds."""
        return self.table.successor[:, :2]

    @cached_property
    def outcomes(self) -> NDArray[np.uint8]:
        """The `Outcome` beside each of `successors`."""
        table = self.table
        cases = [table.finished & table.completed, table.finished, table.completed, table.violation]
        outcomes = np.select(cases, [Outcome.FINISH, Outcome.OVER, Outcome.GOAL, Outcome.VIOLATION], Outcome.STEP)
        return outcomes[:, :2].astype(np.uint8)

    @cached_property
    def tasks(self) -> list[Task | None]:
        """Per state, the task that is rewarded; None once finished."""
        return [self._machine.task(state) for state in self.table.states]

    @cached_property
    def family(self) -> Family:
        return family_of(self.formula)

    @cached_property
    def instructions(self) -> list[Instruction | None]:
        """Per state; None once finished."""
        return [fit_merged(self.shown or task) if task else None for task in self.tasks]

    @cached_property
    def roles(self) -> tuple[int, int, int]:
        """The letters to reach, to keep off, and to stay on."""
        sides = [to_instruction(task) for task in self._machine.positions.tasks]
        return (
            self._letters(name for task in sides for name in task.goal.names(True)),
            self._letters(name for task in sides for side in task for name in side.names(False)),
            self._letters(name for task in sides for name in task.safety.names(True)),
        )

    @cached_property
    def routes(self) -> list[tuple[int, int]]:
        """Per state, the letters that a route along the shown task may cross, and those it may end on.

        A task that is completed by holding out until the episode ends has none to end on.
        """
        routes = []
        labels = list(enumerate((None, *self.slots)))
        for task, (going_on, ending) in zip(self.tasks, self.outcomes, strict=True):
            if task is None:
                routes.append((0, 0))
                continue
            safety, goal = fit_merged(task)
            crossed = [letter for letter, atom in labels if going_on[letter] == Outcome.STEP and safety.holds(atom)]
            reached = [letter for letter, atom in labels if goal.holds(atom)]
            if not reached and not (crossed and (ending[crossed] == Outcome.FINISH).all()):
                raise SattlError(
                    f"'{task}' cannot be placed: no cell completes it. "
                    "A cell holds one object, and only a last task can wait for the end."
                )
            routes.append((sum(1 << letter for letter in crossed), sum(1 << letter for letter in reached)))
        return routes

    @cached_property
    def goals_left(self) -> NDArray[np.int64]:
        """Per state, the most goals that a run can still reach."""
        pays = np.isin(self.outcomes, (Outcome.GOAL, Outcome.FINISH))
        left = np.zeros(len(pays), np.int64)
        while not np.array_equal(left, more := (pays + left[self.successors]).max(axis=(1, 2))):
            left = more
        return left

    @cached_property
    def _machine(self) -> TaskMachine:
        return TaskMachine(self.formula, Rules())

    def _letters(self, names: Iterable[str]) -> int:
        return sum(2 << self.slots.index(name) for name in set(names))


def family_of(formula: Formula) -> Family:
    return to_instruction(formula).family() if isinstance(formula, Task) else Family.COMPOSITE
