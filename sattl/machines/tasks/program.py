"""Compiles a formula to the arrays that the kernel runs.

A condition becomes a chain of tests, one per literal, each of which jumps on its atom's value.
So the code is linear in the formula, and a step reads only the atoms of the tasks under way.
"""

from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sattl.logic.endings import strict_goal
from sattl.logic.ltlf import END, FALSE, TRUE, And, Ltlf, Not
from sattl.logic.positions import Positions, members
from sattl.logic.syntax import Formula
from sattl.logic.tree import Recursion, unwind
from sattl.machines.tasks.kernel import AT_END, FAILS, HOLDS


class Program(NamedTuple):
    """A compiled formula. kernel.pxd describes the structs that its arrays hold."""

    positions: Positions
    atoms: tuple[str, ...]
    tests: NDArray[np.int32]  # a `Test` in each row
    tasks: NDArray[np.int32]  # a `TaskRow` in each row
    sets: NDArray[np.uint64]  # the first tasks, and then each set of followers


@lru_cache(maxsize=256)
def compile_program(formula: Formula) -> Program:
    """The program of a formula. The last ones compiled are kept."""
    positions = Positions(formula)
    atoms = formula.atoms
    columns = {name: column for column, name in enumerate(atoms)}
    tests: list[tuple[int, int, int]] = []
    sets = bytearray(positions.first.to_bytes(8 * _words(len(positions.tasks)), "little"))

    def chain(condition: Ltlf, if_true: int, if_false: int) -> Recursion[int]:
        """Adds the tests of a condition, which end by jumping to `if_true` or `if_false`. Returns the first."""
        if condition is TRUE or condition is FALSE:
            return if_true if condition is TRUE else if_false
        if not condition.children:
            tests.append((AT_END if condition is END else columns[condition.name], if_true, if_false))
            return len(tests) - 1
        if isinstance(condition, Not):
            return (yield chain(condition.children[0], if_false, if_true))
        for operand in reversed(condition.children):
            if isinstance(condition, And):
                start = if_true = yield chain(operand, if_true, if_false)
            else:
                start = if_false = yield chain(operand, if_true, if_false)
        return start

    @cache
    def first_test(condition: Ltlf) -> int:
        return unwind(chain(condition, HOLDS, FAILS))

    @cache
    def store(tasks: int) -> tuple[int, int, int]:
        """Adds a set, and returns where it starts in `sets` and the span of its words.

        Only the words that hold its tasks are kept, so that a long chain takes linear space.
        """
        first = next(members(tasks), 0) // 64
        past = _words(tasks.bit_length())
        start = len(sets) // 8
        sets.extend((tasks >> 64 * first).to_bytes(8 * (past - first), "little"))
        return start, first, past

    distances = [0] * len(positions.tasks)  # by task: the fewest to complete from there, itself included
    onward = {0: 0}  # by set of followers: the least of their distances
    for position, follow in reversed(list(enumerate(positions.follow))):
        if follow not in onward:
            onward[follow] = min(distances[later] for later in members(follow))
        distances[position] = 1 + onward[follow]
    rows = [
        (first_test(task.safety), first_test(strict_goal(task)), first_test(task.goal), *store(follow), distance)
        for task, follow, distance in zip(positions.tasks, positions.follow, distances, strict=True)
    ]
    test_rows = np.array(tests, np.int32).reshape(-1, 3)
    words = np.frombuffer(sets, "<u8").astype(np.uint64)
    return Program(positions, atoms, test_rows, np.array(rows, np.int32), words)


def _words(bits: int) -> int:
    """How many 64-bit words hold that many bits."""
    return (bits + 63) // 64
