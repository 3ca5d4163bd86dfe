"""Decision diagrams as readable guards: irredundant sums of products (Morreale 1970; Minato 1992)."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from sattl.dfa.budget import Budget
from sattl.dfa.diagrams import Diagrams
from sattl.errors import LimitError
from sattl.logic.syntax import quote
from sattl.logic.tree import Recursion, unwind

Cube = tuple[tuple[int, bool], ...]  # variables with their values


def sattl_literals(atoms: Sequence[str]) -> tuple[list[str], list[str]]:
    """How SATTL says that each atom holds, and that it does not."""
    return [f"+{quote(atom)}" for atom in atoms], [f"-{quote(atom)}" for atom in atoms]


class Guards:
    """Writes the guards of one automaton's edges, which can be exponentially longer than their diagrams.

    Args:
        diagrams: those that the guards belong to.
        max_length: raise a `LimitError` once the edges would take more characters in all.
    """

    def __init__(self, diagrams: Diagrams, max_length: int) -> None:
        self.diagrams = diagrams
        self.max_length = max_length
        self._covers: dict[tuple[int, int], tuple[list[Cube], int]] = {}
        self._length = 0

    @classmethod
    def within(cls, max_length: int) -> "Guards":
        """Those of an automaton that has no diagrams of its own."""
        return cls(Diagrams(Budget(max_length)), max_length)

    def text(self, guard: int, true: Sequence[str], false: Sequence[str], always: str) -> str:
        """A guard as text. `true` and `false` spell each variable's two literals, and `always` the empty product."""
        cubes, _ = unwind(self._cover(guard, guard))
        text = " | ".join(" & ".join(true[v] if value else false[v] for v, value in cube) or always for cube in cubes)
        self._length += len(text) + 20  # and the rest of the edge's line
        self._check_length(self._length)
        return text

    def cubes(self, guard: int) -> list[Cube]:
        """A guard as the products whose sum it is."""
        cubes, _ = unwind(self._cover(guard, guard))
        self._length += 4 * sum(map(len, cubes)) + 40  # about what a line of a reward machine takes
        self._check_length(self._length)
        return cubes

    def of_states(self, nodes: NDArray[np.int32], roots: Iterable[int]) -> Iterator[dict[int, int]]:
        """For each state's diagram, as a `Graph` has them, the guard of each leaf: in a DFA, of each successor."""
        known: dict[int, dict[int, int]] = {}

        def targets(reference: int) -> Recursion[dict[int, int]]:
            if reference < 0:
                return {~reference: 1}
            if reference not in known:
                atom, if_false, if_true = nodes[reference].tolist()
                low = yield targets(if_false)
                high = yield targets(if_true)
                test = self.diagrams.variable(atom)
                self._check_length(20 * len(low | high))
                known[reference] = {t: self.diagrams.ite(test, high.get(t, 0), low.get(t, 0)) for t in low | high}
            return known[reference]

        return (unwind(targets(int(root))) for root in roots)

    def _cover(self, lower: int, upper: int) -> Recursion[tuple[list[Cube], int]]:
        """Cubes whose sum lies between two diagrams, and that sum."""
        if lower == 0 or upper == 1:
            return ([()], 1) if lower else ([], 0)
        if (lower, upper) not in self._covers:
            diagrams = self.diagrams
            top = min(diagrams.split(lower)[0], diagrams.split(upper)[0])
            lower0, lower1 = self._cofactors(lower, top)
            upper0, upper1 = self._cofactors(upper, top)
            # First what needs `top` to be false, then what needs it to be true, and then the rest without it.
            off, sum0 = yield self._cover(diagrams.ite(upper1, 0, lower0), upper0)
            on, sum1 = yield self._cover(diagrams.ite(upper0, 0, lower1), upper1)
            uncovered = diagrams.either(diagrams.ite(sum0, 0, lower0), diagrams.ite(sum1, 0, lower1))
            rest, sum2 = yield self._cover(uncovered, diagrams.both(upper0, upper1))
            cubes = [((top, True), *cube) for cube in on] + [((top, False), *cube) for cube in off] + rest
            self._check_length(4 * sum(map(len, cubes)))
            self._covers[lower, upper] = cubes, diagrams.either(diagrams.ite(diagrams.variable(top), sum1, sum0), sum2)
        return self._covers[lower, upper]

    def _cofactors(self, diagram: int, variable: int) -> tuple[int, int]:
        """The diagram where a variable is false and where it is true. No variable of its own comes before that one."""
        top, low, high = self.diagrams.split(diagram)
        return (low, high) if top == variable else (diagram, diagram)

    def _check_length(self, length: int) -> None:
        if length > self.max_length:
            raise LimitError(
                f"the edges would take more than {self.max_length:,} characters. "
                "Raise the limit with --max-length. A DFA's JSON stays small."
            )
