"""An atomic task in the form that an instruction can show: two sides of at most two literals."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sattl.errors import SattlError
from sattl.logic.ltlf import END, FALSE, TRUE, And, Ltlf, Not, Or, any_of
from sattl.logic.syntax import Task
from sattl.routes.roles import Role
from sattl_envs.worlds.grid.engine.board import INSTRUCTION_LENGTH, NAME_WORDS, Family
from sattl_envs.worlds.grid.grid import Bytes, Grid


class Literal(NamedTuple):
    """An atom or `end`, with its sign."""

    positive: bool
    leaf: Ltlf  # an atom, or END


class Side(NamedTuple):
    """The safety condition or the goal of an instruction. With no literals, it is `true`."""

    literals: tuple[Literal, ...]
    conjunction: bool = False

    def names(self, positive: bool) -> list[str]:
        """The objects that it names with this sign."""
        return [leaf.name for sign, leaf in self.literals if sign == positive and leaf is not END]

    def is_plain(self, positive: bool) -> bool:
        """Whether it is "any of these objects" or, if not `positive`, "none of these objects"."""
        count = len(self.literals)
        return count > 0 and len(self.names(positive)) == count and (count == 1 or self.conjunction != positive)

    def condition(self) -> Ltlf:
        """What it says, as a tree."""
        parts = [leaf if sign else Not(leaf) for sign, leaf in self.literals] or [TRUE]
        return And(*parts) if self.conjunction else any_of(parts)


class Instruction(NamedTuple):
    """An atomic task that fits the instruction's fixed slots."""

    safety: Side
    goal: Side

    def task(self) -> Task:
        """What it says, as SATTL."""
        return Task(self.safety.condition(), self.goal.condition())

    def family(self) -> Family:
        """Which of the paper's four families it belongs to, or `COMPOSITE` if none."""
        safety, goal = self
        if len({leaf for _, leaf in safety.literals + goal.literals}) < len(safety.literals + goal.literals):
            return Family.COMPOSITE
        if not goal.is_plain(True):
            return Family.ESCAPE if goal.is_plain(False) and not safety.literals else Family.COMPOSITE
        if not safety.literals:
            return Family.REACH
        return Family.FOLLOW if safety.is_plain(True) else Family.AVOID if safety.is_plain(False) else Family.COMPOSITE

    def template(self, world: Grid, slots: tuple[str, ...]) -> list[int]:
        """The instruction's entries. The words that name objects are `_left_open`."""
        entries = [0] * INSTRUCTION_LENGTH
        entries[world.until] = world.symbol("U")
        words = len(world.spell(world.objects[0]))
        for side, signs in zip(self, (world.signs[:2], world.signs[2:]), strict=True):
            if not side.literals:
                entries[signs[0]] = entries[signs[0] + 1] = world.symbol("true")
            if len(side.literals) == 2:
                entries[signs[1] - 1] = world.symbol("&" if side.conjunction else "|")
            for (positive, leaf), at in zip(side.literals, signs, strict=False):
                entries[at] = world.symbol("+" if positive else "-")
                for word in range(words):
                    entries[at + 1 + word] = (
                        world.symbol("end") if leaf is END else _left_open(slots.index(leaf.name), word)
                    )
        return entries

    def spelled(self, world: Grid) -> list[int]:
        """The entries of an instruction whose atoms are the world's objects."""
        words = [word for name in world.objects for word in (*world.spell(name), 0)[:NAME_WORDS]]
        return [words[~entry] if entry < 0 else entry for entry in self.template(world, world.objects)]


def to_instruction(task: Task) -> Instruction | None:
    """The instruction that shows a task, or None if the task does not fit one."""
    safety, goal = map(_to_side, task.children)
    return None if safety is None or goal is None else Instruction(safety, goal)


def fit_merged(task: Task) -> Instruction | None:
    """The instruction for a task whose goal merges several, with as many of them as fit."""
    kept: list[Ltlf] = []
    for part in task.goal.children if isinstance(task.goal, Or) else [task.goal]:
        if _to_side(any_of([*kept, part])) is not None:
            kept.append(part)
    return to_instruction(Task(task.safety, any_of(kept)))


def read_roles(world: Grid, instructions: Bytes) -> NDArray[np.uint8]:
    """The role that each instruction [batch, 15] gives to the floor and to each object."""
    spellings = np.array([[-1] * len(world.spell(world.objects[0])), *map(world.spell, world.objects)])

    def literal(at: int) -> NDArray[np.bool_]:
        sign = instructions[:, at, None]
        words = instructions[:, None, at + 1 : at + 1 + spellings.shape[1]]
        return (sign == world.symbol("true")) | ((words == spellings).all(2) == (sign == world.symbol("+")))

    def side(first: int, second: int) -> NDArray[np.bool_]:
        one = literal(first)
        other = literal(second)
        connective = instructions[:, second - 1, None]
        return np.select(
            [connective == world.symbol("&"), connective == world.symbol("|")], [one & other, one | other], one
        )

    safe = side(*world.signs[:2])
    reached = side(*world.signs[2:])
    return np.select([reached, safe], [Role.GOAL, Role.HARMLESS], Role.FORBIDDEN).astype(np.uint8)


def too_wide(task: Task) -> SattlError:
    """The error for a task that no instruction can show."""
    return SattlError(
        f"an instruction cannot show '{task}': each side of U must be true, one literal, or two joined by | or &. "
        "Use an agent that comes with sattl, or train one with --window 2."
    )


def _left_open(slot: int, word: int) -> int:
    """The mark in a template for one word of a slot's object. It is negative, as no real entry is."""
    return ~(NAME_WORDS * slot + word)


def _to_side(condition: Ltlf) -> Side | None:
    """A condition as one or two literals, with its negations pushed down; or None if it has no such form."""
    if condition is TRUE:
        return Side(())
    literals: dict[Literal, None] = {}
    conjunctions = set()
    pending = [(condition, True)]
    while pending:
        node, positive = pending.pop()
        if node is TRUE or node is FALSE:
            return None
        if not node.children:
            literals[Literal(positive, node)] = None
        elif not isinstance(node, Not):
            conjunctions.add(isinstance(node, And) == positive)
        pending += [(child, positive != isinstance(node, Not)) for child in reversed(node.children)]
    if len(literals) > 2 or len(conjunctions) > 1:
        return None
    return Side(tuple(literals), conjunction=len(literals) == 2 and True in conjunctions)
