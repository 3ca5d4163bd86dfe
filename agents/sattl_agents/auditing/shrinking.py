"""Makes failures simpler, for as long as they stay failures of their kind on levels that can be solved."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, product

from sattl_agents.auditing.replay import Failure, Replayer
from sattl_envs.failures import VIOLATION
from sattl_envs.levels.level import FLOOR, Level, Pose

_AT_ONCE = 48  # levels tried for one failure in a round
_SMALLEST = 5  # the side of the smallest map
_SMALL = 8  # the side up to which every row, column and start is tried


def shrink(replayer: Replayer, failures: list[Failure]) -> list[Failure]:
    """The failures, each shrunk greedily as in delta debugging (Zeller and Hildebrandt 2002).

    All are shrunk side by side, so that a player sees few and large batches.
    """
    best = list(failures)
    at_once = min(_AT_ONCE, replayer.width)
    can_resize = len(replayer.world.terrain().sides) > 1
    pending = {index: _simpler(failure, can_resize) for index, failure in enumerate(best)}
    while pending:
        tries = [(index, level) for index, levels in pending.items() for level in islice(levels, at_once)]
        pending = {index: pending[index] for index, _ in tries}
        tries = [one for one, can in zip(tries, replayer.solvable([level for _, level in tries]), strict=True) if can]
        limits = [2 * best[index].steps + 10 if best[index].kind == VIOLATION else 2**31 for index, _ in tries]
        for (index, _), found in zip(tries, replayer.failures([level for _, level in tries], limits), strict=True):
            if found and found.kind == best[index].kind and found.complexity < best[index].complexity:
                best[index] = found
                pending[index] = _simpler(found, can_resize)
    return best


def _simpler(failure: Failure, can_resize: bool) -> Iterator[Level]:
    """Levels that are simpler than a failure's, with the boldest changes first."""
    level = failure.level
    places = list(failure.level.objects)
    if level.start is None:
        return
    names = set(level.objects.values())
    named = names.intersection(level.formula.atoms if level.formula else ())
    for gone in filter(None, [names - named, *({name} for name in sorted(named))]):
        yield _without(level, [place for place, name in level.objects.items() if name in gone])
    can_resize &= level.size > _SMALLEST
    if can_resize:
        yield from _cropped(level, [1, level.size - 2])
    length = len(places) // 2
    while length:
        yield from (_without(level, places[start : start + length]) for start in range(0, len(places), length))
        length //= 2
    if can_resize:
        yield from _cropped(level, list(range(1, level.size - 1, 1 if level.size <= _SMALL else level.size // 4)))
    if level.size <= _SMALL and (can_resize or failure.kind == VIOLATION):
        for moved in _moved(level):
            yield from _cropped(moved, [1, level.size - 2]) if can_resize else [moved]


def _without(level: Level, places: list[tuple[int, int]]) -> Level:
    cells = list(map(list, level.cells))
    for row, column in places:
        cells[row][column] = FLOOR
    return replace(level, cells=tuple(map(tuple, cells)))


def _cropped(level: Level, lines: list[int]) -> Iterator[Level]:
    """The level less one of these rows and one of these columns, other than the agent's, in every way."""
    assert level.start
    row, column, heading = level.start
    for gone_row, gone_column in product(lines, lines):
        if gone_row != row and gone_column != column:
            rows = level.cells[:gone_row] + level.cells[gone_row + 1 :]
            cells = tuple(line[:gone_column] + line[gone_column + 1 :] for line in rows)
            yield replace(
                level, cells=cells, start=Pose(row - (gone_row < row), column - (gone_column < column), heading)
            )


def _moved(level: Level) -> Iterator[Level]:
    """The level with the agent on each floor cell, since it may then fail sooner, or on a smaller map."""
    assert level.start
    headings = [None] if level.start.heading is None else range(4)
    for row, line in enumerate(level.cells):
        for column, name in enumerate(line):
            if name == FLOOR:
                yield from (replace(level, start=Pose(row, column, heading)) for heading in headings)
