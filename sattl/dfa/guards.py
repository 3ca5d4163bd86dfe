"""Decision diagrams as readable guards: irredundant sums of products, by Minato and Morreale's method."""

from collections.abc import Iterator, Sequence

from sattl.dfa.diagrams import Diagrams
from sattl.dfa.graph import Graph
from sattl.errors import LimitError
from sattl.logic.tree import Recursion, unwind

Cube = tuple[tuple[int, bool], ...]  # variables with their values


class Guards:
    def __init__(self, diagrams: Diagrams, max_length: int) -> None:
        self.diagrams, self.max_length = diagrams, max_length
        self._covers: dict[tuple[int, int], tuple[list[Cube], int]] = {}
        self._length = 0

    def text(self, guard: int, true: Sequence[str], false: Sequence[str], always: str) -> str:
        """`true` and `false` spell each variable's two literals."""
        cubes, _ = unwind(self._cover(guard, guard))
        text = " | ".join(" & ".join(true[v] if value else false[v] for v, value in cube) or always for cube in cubes)
        self._length += len(text) + 20  # and the rest of the edge's line
        self._require(self._length)
        return text

    def cubes(self, guard: int) -> list[Cube]:
        cubes, _ = unwind(self._cover(guard, guard))
        self._length += 4 * sum(map(len, cubes)) + 40  # about what a line of a reward machine takes
        self._require(self._length)
        return cubes

    def of_states(self, graph: Graph) -> Iterator[dict[int, int]]:
        """Per state, each successor with its guard."""
        known: dict[int, dict[int, int]] = {}

        def targets(reference: int) -> Recursion[dict[int, int]]:
            if reference < 0:
                return {~reference: 1}
            if reference not in known:
                atom, *branches = graph.nodes[reference].tolist()
                low, high, test = (
                    (yield targets(branches[0])),
                    (yield targets(branches[1])),
                    self.diagrams.variable(atom),
                )
                self._require(20 * len(low | high))
                known[reference] = {t: self.diagrams.ite(test, high.get(t, 0), low.get(t, 0)) for t in low | high}
            return known[reference]

        return (unwind(targets(root)) for root in graph.roots.tolist())

    def _cover(self, lower: int, upper: int) -> Recursion[tuple[list[Cube], int]]:
        """Cubes whose sum lies between two diagrams, and that sum."""
        if lower == 0 or upper == 1:
            return ([()], 1) if lower else ([], 0)
        if (lower, upper) not in self._covers:
            d = self.diagrams
            top = min(d.split(lower)[0], d.split(upper)[0])
            (l0, l1), (u0, u1) = (d.split(f)[1:] if d.split(f)[0] == top else (f, f) for f in (lower, upper))
            off, sum0 = yield self._cover(d.ite(u1, 0, l0), u0)
            on, sum1 = yield self._cover(d.ite(u0, 0, l1), u1)
            rest, sum2 = yield self._cover(d.either(d.ite(sum0, 0, l0), d.ite(sum1, 0, l1)), d.both(u0, u1))
            cubes = [((top, True), *cube) for cube in on] + [((top, False), *cube) for cube in off] + rest
            self._require(4 * sum(map(len, cubes)))
            self._covers[lower, upper] = cubes, d.either(d.ite(d.variable(top), sum1, sum0), sum2)
        return self._covers[lower, upper]

    def _require(self, length: int) -> None:
        if length > self.max_length:
            raise LimitError(
                f"the edges would take more than {self.max_length:,} characters. "
                "Raise the limit with --max-length. A DFA's JSON stays small."
            )
