"""An atomic task in the form that an instruction can show: two sides of at most two literals."""

from typing import NamedTuple

from sattl.errors import SattlError
from sattl.logic.ltlf import END, FALSE, TRUE, And, Ltlf, Not, Or, any_of
from sattl.logic.syntax import Task, to_text
from sattl_envs.worlds.world import INSTRUCTION_LENGTH, Family, World


class Literal(NamedTuple):
    positive: bool
    leaf: Ltlf  # an atom, or END


class Side(NamedTuple):
    """No literals at all is `true`."""

    literals: tuple[Literal, ...]
    conjunction: bool = False

    def holds(self, atom: str | None, end: bool = False) -> bool:
        values = [sign == (end if leaf is END else leaf.name == atom) for sign, leaf in self.literals]
        return all(values) if self.conjunction or not values else any(values)

    def names(self, positive: bool) -> list[str]:
        return [leaf.name for sign, leaf in self.literals if sign == positive and leaf is not END]

    def is_plain(self, positive: bool) -> bool:
        """Whether it is "any of these objects" or, if not `positive`, "none of these objects"."""
        count = len(self.literals)
        return count > 0 and len(self.names(positive)) == count and (count == 1 or self.conjunction != positive)

    def condition(self) -> Ltlf:
        parts = [leaf if sign else Not(leaf) for sign, leaf in self.literals] or [TRUE]
        return And(*parts) if self.conjunction else any_of(parts)


class Instruction(NamedTuple):
    safety: Side
    goal: Side

    def task(self) -> Task:
        return Task(self.safety.condition(), self.goal.condition())

    def family(self) -> Family:
        safety, goal = self
        if len({leaf for _, leaf in safety.literals + goal.literals}) < len(safety.literals + goal.literals):
            return Family.COMPOSITE
        if not goal.is_plain(True):
            return Family.ESCAPE if goal.is_plain(False) and not safety.literals else Family.COMPOSITE
        if not safety.literals:
            return Family.REACH
        return Family.FOLLOW if safety.is_plain(True) else Family.AVOID if safety.is_plain(False) else Family.COMPOSITE

    def template(self, world: World, slots: tuple[str, ...]) -> list[int]:
        """The instruction's entries. Word w of the object in slot s is left open as -1 - (2s + w)."""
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
                        world.symbol("end") if leaf is END else -1 - 2 * slots.index(leaf.name) - word
                    )
        return entries


def to_instruction(task: Task) -> Instruction:
    sides = []
    for condition in task.children:
        if (side := _to_side(condition)) is None:
            raise SattlError(
                f"an instruction cannot show '{to_text(condition)}'. "
                "Each side of U must be true, one literal, or two literals joined by | or &."
            )
        sides.append(side)
    return Instruction(*sides)


def fit_merged(task: Task) -> Instruction:
    """The instruction for a task whose goal merges several, with as many of them as fit."""
    kept: list[Ltlf] = []
    for part in task.goal.children if isinstance(task.goal, Or) else [task.goal]:
        if _to_side(any_of([*kept, part])) is not None:
            kept.append(part)
    return to_instruction(Task(task.safety, any_of(kept)))


def _to_side(condition: Ltlf) -> Side | None:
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
