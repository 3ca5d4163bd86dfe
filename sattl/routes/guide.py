"""From a machine's state to its routes: the sequences of reach-avoid tasks that lead to finishing.

An edge of the machine is such a task. Its labels are the goal, those that lose nothing are harmless, and the rest are
forbidden. DeepLTL (Jackermeier and Abate 2025) plans over the same kind of sequence.

For a task over infinite traces, a route goes round a cycle that accepts, or ends in staying. It may begin with a jump.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sattl.logic.labels import Label
from sattl.logic.syntax import Task
from sattl.machines.machine import Machine
from sattl.routes.moves import DEAD, DONE, Moves
from sattl.routes.roles import Role, Routes, to_task

MOST_ROUTES = 64  # from one state, unless it has more first tasks than that
_SETBACK = 2  # tasks added to a route that begins with a step backwards, so that it is the last resort


class _Leg(NamedTuple):
    """One task of a route, from node to node. A jump may lead to `start`. Holding out is a leg to `DONE`."""

    start: int
    end: int


Path = tuple[_Leg, ...]


class Guide:
    """A machine in a world that can give only `labels`.

    Attributes:
        table: what each label does in each state that can be reached.
        columns: per label, its column in `table`. Labels that the machine cannot tell apart share one.
        rows: by state, its row in `table`.
    """

    def __init__(self, machine: Machine, labels: Sequence[Label], max_states: int | None = None) -> None:
        seen: dict[Label, int] = {}
        atoms = frozenset(machine.atoms)
        self.machine = machine
        self.labels = labels
        self.columns = np.array([seen.setdefault(label & atoms, len(seen)) for label in labels])
        self.table = machine.tabulate(list(seen), max_states)
        self.rows = {state: row for row, state in enumerate(self.table.states)}
        self._routes: dict[tuple[int, int], Routes] = {}
        self._needed: dict[int, NDArray[np.bool_]] = {}
        self._tasks: dict[int, Task | None] = {DONE: None, DEAD: None}

    @cached_property
    def moves(self) -> Moves:
        """The table's clean steps, as a minimal graph."""
        return Moves(self.table)

    @property
    def can_finish(self) -> bool:
        """Whether any trace of the labels finishes the task without a violation."""
        return bool(self.moves.node_of[0] != DEAD)

    @cached_property
    def live_states(self) -> list[int]:
        """One for each different state in which a clean run can be, and from which it can finish."""
        nodes = [int(self.moves.node_of[0])]
        seen = {DONE, DEAD, *nodes}
        for node in nodes:
            new = set(self.moves.first_lap[np.append(self.moves.target[node], self.moves.jumps[node])].tolist()) - seen
            nodes += sorted(new)
            seen |= new
        states = dict(zip(self.moves.node_of.tolist(), self.table.states, strict=True))
        return [states[node] for node in nodes]

    @cached_property
    def nodes(self) -> dict[int, int]:
        """By state, its node in `moves`. States with the same node have the same routes."""
        return dict(zip(self.table.states, self.moves.node_of.tolist(), strict=True))

    def task(self, state: int) -> Task | None:
        """The one task of coming nearer to finishing, by any route; None once the run is over."""
        node = self.nodes[state]
        if node not in self._tasks:
            self._tasks[node] = self._any_progress(node)
        return self._tasks[node]

    def routes(self, state: int, window: int) -> Routes:
        """The routes from a state, each cut to `window` tasks.

        Every first task is offered. Where their continuations are too many, each keeps its shortest ones.
        """
        node = self.nodes[state]
        if (node, window) not in self._routes:
            self._routes[node, window] = self._list_routes(node, window)
        return self._routes[node, window]

    def best_jump(self, node: int) -> int:
        """The node that a jump from `node` leads to, if that is on a shortest way; and otherwise the same one."""
        distance = self.moves.distance
        return next((jumped for jumped in self._jumps(node) if distance[jumped] == distance[node]), node)

    def _any_progress(self, node: int) -> Task:
        """The task whose goal is any label that leads nearer, and that forbids any that leads further away."""
        distance = self.moves.distance
        node = self.best_jump(node)
        after = distance[self.moves.target[node]]
        roles = np.select([after < distance[node], after > distance[node]], [Role.GOAL, Role.FORBIDDEN], Role.HARMLESS)
        return to_task((self._holding_out(node) if self._is_last(node) else roles)[self.columns], self.labels)

    def _list_routes(self, start: int, window: int) -> Routes:
        """Grow paths from a node one task at a time, sharing `MOST_ROUTES` evenly among them."""
        moves = self.moves
        jumps = self._jumps(start)
        if self._is_last(start):
            paths: list[Path] = [(_Leg(start, DONE),)]
        elif jumps:  # a step backwards is then no last resort, and would only put the jump off
            paths = [(leg,) for leg in self._legs_from(start, {start})]
        else:
            paths = [(_Leg(start, node),) for node in self._neighbours(start)]
        for _ in range(window - 1):
            growing = [path for path in paths if self._goes_on(path)]
            paths = [path for path in paths if not self._goes_on(path)]
            room = MOST_ROUTES - len(paths)
            for index, path in enumerate(growing):
                legs = self._legs_from(path[-1].end, {start, *(leg.end for leg in path)})
                longer = [(*path, leg) for leg in legs[: max(room // (len(growing) - index), 1)]]
                paths += longer
                room -= len(longer)

        def rest(path: Path) -> int:
            first = path[0]
            is_setback = first.end != DONE and moves.language_included(first.end, first.start)
            return int(moves.distance[path[-1].end]) + _SETBACK * is_setback

        paths.sort(key=lambda path: len(path) + rest(path))
        tasks = np.zeros((len(paths), window, moves.target.shape[1]), np.uint8)
        for route, path in zip(tasks, paths, strict=True):
            for task, leg in zip(route, path, strict=False):
                task[:] = self._holding_out(leg.start) if self._is_last(leg.start) else self._task(*leg)
        guesses = np.array([jumps.get(path[0].start, 0) for path in paths]) if jumps else None
        needed = np.array([self._needed_from(path[-1].end) for path in paths])
        return Routes(tasks[..., self.columns], np.array(list(map(rest, paths))), needed, guesses)

    def _needed_from(self, start: int) -> NDArray[np.bool_]:
        """Per label, whether it is the only goal of some task on a shortest way from a node."""
        way = []
        node = start
        while node not in self._needed and not self._is_last(jumped := self.best_jump(node)):
            after = self._neighbours(jumped)[0]
            way.append((node, (self.moves.target[jumped] == after)[self.columns]))
            node = after
        needed = self._needed.setdefault(node, np.zeros(len(self.labels), bool))
        for node, goals in reversed(way):
            needed = self._needed[node] = needed | (goals & (goals.sum() == 1))
        return needed

    def _is_last(self, node: int) -> bool:
        """Whether no goal follows, because the run is over or has only to hold out."""
        return node in (DONE, DEAD) or bool(self.moves.lasting[node].any())

    def _goes_on(self, path: Path) -> bool:
        """Whether a task follows. Staying for ever is shown ahead, since it bears on how to arrive."""
        end = path[-1].end
        return end != DONE if self.table.is_infinite else not self._is_last(end)

    def _jumps(self, node: int) -> dict[int, int]:
        """By each other live node that a jump leads to, its guess."""
        return {to: guess for guess, to in enumerate(self.moves.jumps[node].tolist(), 1) if to not in (node, DEAD)}

    def _neighbours(self, node: int) -> list[int]:
        """The other live nodes that one step leads to, the nearest to finishing first."""
        return sorted(set(self.moves.target[node].tolist()) - {node, DEAD}, key=self.moves.distance.__getitem__)

    def _legs_from(self, node: int, visited: set[int]) -> list[_Leg]:
        """The next tasks, with or without a jump. A step that leads no nearer must at least open something new."""
        moves = self.moves
        legs = []
        for start in (*self._jumps(node), node):
            if self._is_last(start):
                legs.append(_Leg(start, DONE))
                continue
            for end in self._neighbours(start):
                is_nearer = moves.distance[end] < moves.distance[start]
                if is_nearer or not (end in visited or moves.language_included(end, start)):
                    legs.append(_Leg(start, end))
        return sorted(legs, key=lambda leg: moves.distance[leg.end])

    def _task(self, node: int, goal: int) -> NDArray:
        """Each label's role in the task of going from `node` to `goal`.

        A label is harmless if it leads no further from finishing, and the goal is worth as much after it.
        """
        distance = self.moves.distance
        targets = self.moves.target[node]
        reached = targets == goal
        keeps_goal = distance[self.moves.target[targets][:, reached]].max(1) <= distance[goal]
        harmless = (distance[targets] <= distance[node]) & keeps_goal
        return np.where(reached, Role.GOAL, np.where(harmless, Role.HARMLESS, Role.FORBIDDEN))

    def _holding_out(self, node: int) -> NDArray:
        """The task where time's running out can finish the run: to stay as it is or, failing that, to become so."""
        if node in (DONE, DEAD):
            return np.array(Role.HARMLESS)
        targets = self.moves.target[node]
        good = self.moves.lasting[node] & (self.moves.distance[targets] == 1)
        stays = (good & (targets == node)).any()
        harmless = good if stays else targets == node
        reached = (targets == DONE) | (good & ~stays)
        return np.where(reached, Role.GOAL, np.where(harmless, Role.HARMLESS, Role.FORBIDDEN))
