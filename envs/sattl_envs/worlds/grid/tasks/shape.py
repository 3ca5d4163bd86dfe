"""A formula over slots, compiled once. A reset picks a shape and binds an object to each slot."""

import copy
import re
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, reduce
from operator import and_, or_
from typing import Self

import numpy as np
from numpy.typing import NDArray

from sattl.errors import SattlError
from sattl.logic.conditions import signed_names
from sattl.logic.endings import require_playable
from sattl.logic.labels import Label
from sattl.logic.languages import AnyFormula
from sattl.logic.ltlf import TRUE, And, Atom, Ltlf, Not
from sattl.logic.syntax import Formula, Task, rename
from sattl.logic.tree import fold
from sattl.machines.catalogue import build_machine
from sattl.machines.graphs.ltl import LTL_REWARDS
from sattl.machines.rewards import PAPER_REWARDS, Rewards
from sattl.machines.rules import Rules
from sattl.machines.table import Table
from sattl.machines.tasks.machine import TaskMachine
from sattl.routes.guide import Guide
from sattl.routes.roles import Routes, Windows
from sattl_envs.worlds.grid.engine.board import MAX_LETTERS, Family, Outcome
from sattl_envs.worlds.grid.tasks.instruction import Instruction, fit_merged, to_instruction

MAX_SLOTS = MAX_LETTERS - 1
MAX_SHAPE_STATES = 2048
_USUAL_RULES = Rules()


@dataclass(frozen=True, eq=False)
class Shape:
    """A formula whose atoms are slots for objects, with all that the engine needs to make maps for it and score it.

    Letter 0 is the empty label, and letter i + 1 is slot i. A set of letters is an integer, with a bit for each.
    A state is a row of `table`.
    """

    formula: AnyFormula
    pools: tuple[tuple[str, ...], ...]  # per slot, the objects that may fill it
    distractors: tuple[str, ...]  # the objects that may be scattered beside them
    weight: float = 1.0  # how often it is drawn
    shown: Task | None = None  # if set, the instruction is this whatever is rewarded
    lenient: bool = False  # its maps need only be solvable, and not fair

    progress = Outcome.GOAL  # the outcome of a step that comes nearer to finishing

    def __post_init__(self) -> None:
        if len(self.pools) > MAX_SLOTS:
            raise SattlError(f"a map holds at most {MAX_SLOTS} kinds of task object, not {len(self.pools)}")

    @cached_property
    def slots(self) -> tuple[str, ...]:
        """The formula's atoms."""
        return self.formula.atoms

    @cached_property
    def labels(self) -> tuple[Label, ...]:
        """The label of each letter."""
        return (frozenset(), *(frozenset([slot]) for slot in self.slots))

    @cached_property
    def guide(self) -> Guide:
        """The formula's guide over the letters, under the paper's rewards."""
        return Guide(self._machine, self.labels, MAX_SHAPE_STATES)

    def guide_paying(self, rules: Rules) -> Guide:
        """`guide` under a batch's rewards, if it has any, and its `stop_chance`. Its rows are the same."""
        return self.guide if rules == _USUAL_RULES else _repriced(self.guide, self._rewards(rules), rules.stop_chance)

    def payments(self, rules: Rules) -> list[float]:
        """The reward for each `Outcome` under a batch's rules, as a `Monitor` pays it."""
        rewards = self._rewards(rules)
        failure = rewards.violation if rewards.failure is None else rewards.failure
        paid = {
            Outcome.STEP: rewards.step,
            Outcome.VIOLATION: rewards.violation,
            Outcome.GOAL: rewards.goal if rewards.subgoal is None else rewards.subgoal,
            Outcome.FINISH: rewards.goal,
            Outcome.OVER: 0,
            Outcome.ADVANCE: rewards.step,
            Outcome.DETOUR: rewards.step,
            Outcome.FAIL: failure,
            Outcome.LAPSE: failure,
        }
        return [float(paid[outcome]) for outcome in Outcome]

    @property
    def unsampled(self) -> Self:
        """The same shape, which the engine never draws by itself. It shares all that has been compiled."""
        twin = copy.copy(self)
        object.__setattr__(twin, "weight", 0.0)
        return twin

    @property
    def table(self) -> Table:
        """What each letter does in each state."""
        return self.guide.table

    @cached_property
    def successors(self) -> NDArray[np.int32]:
        """[state, whether time is up, letter]. Nothing else ends an episode in these worlds."""
        return self.table.successor[:, :2]

    @cached_property
    def jumped(self) -> NDArray[np.intp]:
        """Per state, that whose task is shown in it: the same, or where a jump on a shortest way leads."""
        return np.arange(len(self.table.states))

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
        """The formula's family, which decides how its maps are laid out."""
        return family_of(self.formula)

    @cached_property
    def instructions(self) -> list[Instruction | None]:
        """Per state; None once the run is over, and where a task is too wide for one."""
        if self.shown:
            return [to_instruction(self.shown) if task else None for task in self.tasks]
        return self._instructions

    @cached_property
    def shown_tasks(self) -> list[Task | None]:
        """Per state, what the instruction shows, or a task that is too wide for it. None once the run is over."""
        return [shown.task() if shown else task for shown, task in zip(self.instructions, self.tasks, strict=True)]

    @cached_property
    def phrases(self) -> list[list[str | int]]:
        """Per state, the text of `shown_tasks`: pieces of it, with the letter of an object between each two."""
        marks = {slot: f"letter{letter}_" for letter, slot in enumerate(self.slots, 1)}
        split = (re.split(r"letter(\d+)_", str(rename(task, marks)) if task else "") for task in self.shown_tasks)
        return [[int(piece) if place % 2 else piece for place, piece in enumerate(pieces)] for pieces in split]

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
        states = zip(self.tasks, self._instructions, self._keeps_task[self.jumped], self._holds_out, strict=True)
        for whole, instruction, keeps_task, holds_out in states:
            task = instruction.task() if instruction else whole
            if task is None:
                passages.append((0, 0))
                continue
            crossed = self._where(task.safety) & _as_set(keeps_task)
            reached = self._where(task.goal)
            if not reached and not (crossed and not crossed & ~_as_set(holds_out)):
                raise SattlError(
                    f"'{whole}' cannot be placed: no cell completes it. "
                    "A cell holds one object, and only a last task can wait for the end."
                )
            passages.append((crossed, reached))
        return passages

    @property
    def unpaid_tasks(self) -> NDArray:
        """Per state, the fewest tasks still to complete for which the world pays nothing."""
        return np.zeros(len(self.tasks))

    def routes(self, state: int, window: int) -> Routes:
        """What a follower is shown, with a role per letter."""
        if self.shown:
            return self._shown_guide.routes(self._shown_guide.machine.start, window)
        return self.guide.routes(self.table.states[state], window)

    def first_routes(self, window: int) -> Windows:
        """Per state, the shortest of `routes`, with a role for every letter that a shape can have."""
        return _first_routes(self, window)

    def _rewards(self, rules: Rules) -> Rewards:
        """Those of a batch's rewards that this kind of formula can pay, or else its default ones."""
        return rules.rewards or PAPER_REWARDS

    @property
    def _holds_out(self) -> NDArray[np.bool_]:
        """[state, letter]: whether to keep to this letter until time is up is a success."""
        return self.outcomes[:, 1] == Outcome.FINISH

    @property
    def _keeps_task(self) -> NDArray[np.bool_]:
        """[state, letter]: whether the same task is still under way after a step in mid-episode."""
        return self.outcomes[:, 0] == Outcome.STEP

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
            if isinstance(node, Atom):
                return 2 << self.slots.index(node.name)
            if not operands:
                return every if node is TRUE else 0
            if isinstance(node, Not):
                return every & ~operands[0]
            return reduce(and_ if isinstance(node, And) else or_, operands)

        return fold(condition, combine)


class LtlfShape(Shape):
    """The shape of an LTLf formula. The task that is shown in each state is to come nearer to finishing."""

    progress = Outcome.ADVANCE
    _default_rewards = PAPER_REWARDS

    @cached_property
    def guide(self) -> Guide:
        machine = build_machine(self.formula, Rules(rewards=self._default_rewards, labels=self.labels))
        guide = Guide(machine, self.labels, MAX_SHAPE_STATES)
        if not guide.can_finish:
            raise SattlError("no episode can satisfy this formula: a cell holds at most one object.")
        return guide

    @cached_property
    def outcomes(self) -> NDArray[np.uint8]:
        table = self.table
        nodes = self.guide.moves.node_of
        cases = {
            Outcome.FINISH: table.finished & table.completed,
            Outcome.OVER: table.finished,
            Outcome.FAIL: table.violation,
            Outcome.LAPSE: table.failed,
            Outcome.ADVANCE: table.completed,
            Outcome.DETOUR: nodes[table.successor] != nodes[:, None, None],
        }
        return np.select(list(cases.values()), list(cases), Outcome.STEP)[:, :2].astype(np.uint8)

    @cached_property
    def tasks(self) -> list[Task | None]:
        return list(map(self.guide.task, self.table.states))

    @property
    def unpaid_tasks(self) -> NDArray:
        return self.guide.moves.distance[self.guide.moves.node_of] - 1.0

    def _rewards(self, rules: Rules) -> Rewards:
        return replace(rules.rewards or self._default_rewards, subgoal=None)

    @property
    def _keeps_task(self) -> NDArray[np.bool_]:
        nodes = self.guide.moves.node_of
        return nodes[self.successors[:, 0]] == nodes[:, None]

    @property
    def _all_tasks(self) -> list[Task]:
        return list(filter(None, self.tasks))


class LtlShape(LtlfShape):
    """The shape of an LTL formula. To come nearer is here to come nearer to an accepting step."""

    _default_rewards = LTL_REWARDS

    def payments(self, rules: Rules) -> list[float]:
        paid = super().payments(rules)
        paid[Outcome.ADVANCE] = paid[Outcome.FINISH]
        paid[Outcome.FINISH] /= rules.stop_chance or 1
        return paid

    @cached_property
    def jumped(self) -> NDArray[np.intp]:
        nodes = self.guide.moves.node_of
        options = np.column_stack([np.arange(len(nodes)), self.table.jumps])
        is_best = nodes[options] == np.array([[self.guide.best_jump(node)] for node in nodes.tolist()])
        return options[np.arange(len(nodes)), is_best.argmax(1)]

    @property
    def _holds_out(self) -> NDArray[np.bool_]:
        return self.table.accepting[self.jumped, 0]


@lru_cache(maxsize=1024)
def _repriced(guide: Guide, rewards: Rewards, stop_chance: float) -> Guide:
    rules = replace(guide.machine.rules, rewards=rewards, stop_chance=stop_chance)
    return Guide(build_machine(guide.machine, rules), guide.labels)


@lru_cache(maxsize=4096)
def _first_routes(shape: Shape, window: int) -> Windows:
    firsts = np.stack([shape.routes(state, window).tasks[0] for state in range(len(shape.tasks))])
    return np.pad(firsts, [(0, 0), (0, 0), (0, MAX_SLOTS - len(shape.slots))])


def in_slots(formula: AnyFormula) -> AnyFormula:
    """The formula with its atoms renamed s0, s1 and so on."""
    return rename(formula, {name: f"s{slot}" for slot, name in enumerate(formula.atoms)})


def family_of(formula: AnyFormula) -> Family:
    """Which of the paper's four families of atomic task a formula belongs to, or `COMPOSITE` if none."""
    instruction = to_instruction(formula) if isinstance(formula, Task) else None
    return instruction.family() if instruction else Family.COMPOSITE


def _as_set(flags: NDArray[np.bool_]) -> int:
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")
