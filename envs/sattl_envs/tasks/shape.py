"""A formula over slots, compiled once. A reset picks a shape and binds an object to each slot."""

from dataclasses import dataclass
from functools import cached_property, reduce
from operator import and_, or_

import numpy as np
from numpy.typing import NDArray

from sattl.errors import SattlError
from sattl.following.guide import Guide
from sattl.following.routes import Routes
from sattl.logic.endings import require_playable
from sattl.logic.labels import Label
from sattl.logic.ltlf import TRUE, And, Atom, Ltlf, Not
from sattl.logic.syntax import Formula, Task, rename
from sattl.logic.tree import fold
from sattl.machines.rewards import Rewards
from sattl.machines.rules import Rules
from sattl.machines.table import Table
from sattl.machines.tasks.machine import TaskMachine
from sattl_envs.engine.board import MAX_LETTERS, Family, Outcome
from sattl_envs.tasks.instruction import Instruction, fit_merged, signed_names, to_instruction

MAX_SLOTS = MAX_LETTERS - 1
MAX_SHAPE_STATES = 2048


def payments(rewards: Rewards) -> list[float]:
    """The reward for each `Outcome`, as a `Monitor` pays it."""
    if not isinstance(rewards, Rewards):
        raise SattlError(f"rewards must be a sattl.Rewards(goal=..., step=..., violation=...), not {rewards!r}")
    subgoal = rewards.goal if rewards.subgoal is None else rewards.subgoal
    failure = rewards.violation if rewards.failure is None else rewards.failure
    paid = (rewards.step, rewards.violation, subgoal, rewards.goal, 0, rewards.step, rewards.step, failure, failure)
    return list(map(float, paid))


@dataclass(frozen=True, eq=False)
class Shape:
    """The slots are the formula's atoms. Letter 0 is the empty label, and letter i + 1 is slot i.

    A set of letters is an integer, with a bit for each. A state is a row of `table`.
    """

    formula: Formula | Ltlf
    pools: tuple[tuple[str, ...], ...]  # per slot
    distractors: tuple[str, ...]
    weight: float = 1.0
    shown: Task | None = None  # if set, the instruction is this whatever is rewarded
    lenient: bool = False  # its maps need only be solvable, and not fair

    progress = Outcome.GOAL  # of a task that others follow

    def __post_init__(self) -> None:
        if len(self.pools) > MAX_SLOTS:
            raise SattlError(f"a map holds at most {MAX_SLOTS} kinds of task object, not {len(self.pools)}")

    @cached_property
    def slots(self) -> tuple[str, ...]:
        return self.formula.atoms

    @cached_property
    def labels(self) -> tuple[Label, ...]:
        """Per letter."""
        return (frozenset(), *(frozenset([slot]) for slot in self.slots))

    @cached_property
    def guide(self) -> Guide:
        return Guide(self._machine, self.labels, MAX_SHAPE_STATES)

    @property
    def table(self) -> Table:
        return self.guide.table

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
        """Per state, the task that is rewarded; None once the run is over."""
        return [self._machine.task(state) for state in self.table.states]

    @cached_property
    def family(self) -> Family:
        return family_of(self.formula)

    @cached_property
    def instructions(self) -> list[Instruction | None]:
        """Per state; None once the run is over, and where a task is too wide for one."""
        if self.shown:
            return [to_instruction(self.shown) if task else None for task in self.tasks]
        return self._instructions

    @cached_property
    def too_wide(self) -> Task | None:
        """A task that no instruction can show."""
        return next((task for task in self._all_tasks if to_instruction(task) is None), None)

    @cached_property
    def hides_options(self) -> bool:
        """Whether an instruction ever leaves out a goal that would be paid for."""
        paid = np.isin(self.outcomes[:, 0], (Outcome.GOAL, Outcome.FINISH))
        return any(_as_set(letters) & ~reached for letters, (_, reached) in zip(paid, self.passages, strict=True))

    @cached_property
    def roles(self) -> tuple[int, int, int]:
        """The letters to reach, to keep off, and to stay on."""
        goals = {literal for task in self._all_tasks for literal in signed_names(task.goal)}
        safeties = {literal for task in self._all_tasks for literal in signed_names(task.safety)}

        def letters(literals: set[tuple[bool, str]], sign: bool) -> int:
            return sum(2 << slot for slot, name in enumerate(self.slots) if (sign, name) in literals)

        return letters(goals, True), letters(goals | safeties, False), letters(safeties, True)

    @cached_property
    def passages(self) -> list[tuple[int, int]]:
        """Per state, the letters that a way along the shown task may cross, and those it may end on.

        A task that is completed by holding out until the episode ends has none to end on.
        """
        passages = []
        for whole, instruction, (midway, ending) in zip(self.tasks, self._instructions, self.outcomes, strict=True):
            task = instruction.task() if instruction else whole
            if task is None:
                passages.append((0, 0))
                continue
            crossed, reached = self._where(task.safety) & _as_set(midway == Outcome.STEP), self._where(task.goal)
            if not reached and not (crossed and not crossed & ~_as_set(ending == Outcome.FINISH)):
                raise SattlError(
                    f"'{whole}' cannot be placed: no cell completes it. "
                    "A cell holds one object, and only a last task can wait for the end."
                )
            passages.append((crossed, reached))
        return passages

    @cached_property
    def goals_left(self) -> NDArray[np.int64]:
        """Per state, the most goals that a run can still be paid for. No cycle pays: only LTLf has any."""
        pays = np.isin(self.outcomes, (Outcome.GOAL, Outcome.FINISH))
        left = np.zeros(len(pays), np.int64)
        while not np.array_equal(left, more := (pays + left[self.successors]).max(axis=(1, 2))):
            left = more
        return left

    @property
    def unpaid_tasks(self) -> NDArray:
        """Per state, the fewest tasks still to complete for which the world pays nothing."""
        return np.zeros(len(self.tasks))

    def routes(self, state: int, window: int) -> Routes:
        """What a follower is shown, with a role per letter."""
        if self.shown:
            return self._shown_guide.routes(self._shown_guide.machine.start, window)
        return self.guide.routes(self.table.states[state], window)

    @cached_property
    def _machine(self) -> TaskMachine:
        assert isinstance(self.formula, Formula)
        require_playable(self.formula)
        return TaskMachine(self.formula, Rules())

    @cached_property
    def _shown_guide(self) -> Guide:
        assert self.shown
        return Guide(TaskMachine(self.shown, Rules()), self.labels)

    @property
    def _all_tasks(self) -> list[Task]:
        return list(self._machine.positions.tasks)

    @cached_property
    def _instructions(self) -> list[Instruction | None]:
        """Goals are left out of a choice between tasks that each fit, and never out of one task."""
        fit = to_instruction if self.too_wide else fit_merged
        return [fit(task) if task else None for task in self.tasks]

    def _where(self, condition: Ltlf) -> int:
        """The letters of which a condition holds, before the end."""
        every = (2 << len(self.slots)) - 1

        def combine(node: Ltlf, operands: list[int]) -> int:
            if not operands:
                return 2 << self.slots.index(node.name) if isinstance(node, Atom) else every * (node is TRUE)
            return (
                every & ~operands[0]
                if isinstance(node, Not)
                else reduce(and_ if isinstance(node, And) else or_, operands)
            )

        return fold(condition, combine)


def in_slots(formula: Formula | Ltlf) -> Formula | Ltlf:
    """With its atoms renamed s0, s1 and so on."""
    return rename(formula, {name: f"s{slot}" for slot, name in enumerate(formula.atoms)})


def family_of(formula: Formula | Ltlf) -> Family:
    instruction = to_instruction(formula) if isinstance(formula, Task) else None
    return instruction.family() if instruction else Family.COMPOSITE


def _as_set(flags: NDArray[np.bool_]) -> int:
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")
