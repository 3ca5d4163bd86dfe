"""Makes an automaton from another tool safe to use, by building ours from a deterministic one with its language.

Having the right language is not enough. An automaton that must guess too early caps an agent's chance of success, and
nothing in its file says whether it does. So its own choices are never used. A deterministic automaton is taken with any
acceptance, and a limit-deterministic one is made deterministic by ranking its runs by their age (Esparza, Křetínský,
Raskin and Sickert 2017).
"""

from collections.abc import Callable, Hashable, Sequence
from functools import reduce
from typing import NamedTuple, TypeVar

import numpy as np

from sattl.dfa.diagrams import Diagrams
from sattl.dfa.graph import Graph
from sattl.dfa.joint import JointDiagrams
from sattl.errors import SattlError
from sattl.omega.budget import WorkBudget
from sattl.omega.cycles import to_ldba
from sattl.omega.deterministic import Deterministic
from sattl.omega.edges import components
from sattl.omega.ldba import Ldba, union

Key = TypeVar("Key", bound=Hashable)

DEAD_MARK = 0  # is for where every run has died, which some conditions would otherwise accept. No file uses it.
_INSTEAD = (
    "Ask for a deterministic one, as Spot's `ltl2tgba --deterministic --generic` gives; or give sattl the formula."
)


class Arrow(NamedTuple):
    """An edge of an automaton that may be nondeterministic."""

    guard: int  # a diagram over the atoms
    target: int
    marks: int


class Foreign(NamedTuple):
    """An automaton as a file states it.

    Attributes:
        arrows: per state, its edges.
        condition: a diagram whose variable i says that mark i recurs.
        diagrams: holds that and the guards.
        names: per state, its number in the file.
    """

    atoms: Sequence[str]
    starts: Sequence[int]
    arrows: Sequence[Sequence[Arrow]]
    condition: int
    diagrams: Diagrams
    names: Sequence[int]


class _Ranking(NamedTuple):
    """Where all the runs are. Each in the deterministic part has a state and the marks since it last accepted."""

    undecided: tuple[int, ...]  # the states from which a choice is still to come
    ranked: tuple[tuple[int, int], ...]  # the other runs, the oldest first


def make_safe(automaton: Foreign, budget: WorkBudget) -> Ldba:
    """Our automaton with the same language. One that is neither deterministic nor limit-deterministic is refused."""
    sources = [state for state, arrows in enumerate(automaton.arrows) for _ in arrows]
    arrows = [arrow for own in automaton.arrows for arrow in own]
    choosing = {state for state, own in enumerate(automaton.arrows) if _has_a_choice(own, automaton.diagrams)}
    if not choosing and len(automaton.starts) <= 1:
        return _determinised(automaton, tuple(automaton.starts), lambda run: run, _follow, automaton.condition, budget)

    required = _required_marks(automaton)
    undecided: set[int] = set()
    for states, inner in components(sources, [arrow.target for arrow in arrows], range(len(arrows))):
        targets = {arrow.target for state in states for arrow in automaton.arrows[state]}
        if not (choosing.isdisjoint(states) and undecided.isdisjoint(targets)):
            undecided.update(states)
            if inner and union(arrows[edge].marks for edge in inner) & required == required:
                name = automaton.names[min(states)]
                raise SattlError(
                    f"it is not limit-deterministic: a run that accepts round state {name} can still choose "
                    f"among edges, which an agent may be unable to do without seeing the future. {_INSTEAD}"
                )

    def ranking(older: dict[int, int], reached: set[int]) -> _Ranking:
        younger = dict.fromkeys(sorted(reached - undecided - older.keys()), 0)
        return _Ranking(tuple(sorted(reached & undecided)), tuple((older | younger).items()))

    def step(runs: _Ranking, taken: dict[int, list[Arrow]]) -> tuple[_Ranking, int]:
        """Mark 2i says that the ith run has died or met an older one, and mark 2i + 1 that it has accepted."""
        survivors: dict[int, int] = {}
        events = []
        for rank, (state, seen) in enumerate(runs.ranked, 1):
            if not taken[state] or (arrow := taken[state][0]).target in survivors:
                events.append(2 * rank)
            elif (seen | arrow.marks) & required == required:
                events.append(2 * rank + 1)
                survivors[arrow.target] = 0
            else:
                survivors[arrow.target] = (seen | arrow.marks) & required
        reached = {arrow.target for state in runs.undecided for arrow in taken[state]}
        return ranking(survivors, reached), 1 << events[0] if events else 0

    def members(runs: _Ranking) -> tuple[int, ...]:
        return (*runs.undecided, *(state for state, _ in runs.ranked))

    # The least mark that recurs must be odd.
    diagrams = automaton.diagrams
    marks = reversed(range(2, 2 * (1 + len(automaton.arrows) - len(undecided))))
    parity = reduce(lambda later, mark: diagrams.ite(diagrams.variable(mark), mark % 2, later), marks, 0)
    return _determinised(automaton, ranking({}, set(automaton.starts)), members, step, parity, budget)


def _follow(_: tuple[int, ...], taken: dict[int, list[Arrow]]) -> tuple[tuple[int, ...], int]:
    """The step of the one run of a deterministic automaton. Where it has no edge it dies."""
    arrows = [arrow for own in taken.values() for arrow in own]
    return ((arrows[0].target,), arrows[0].marks) if arrows else ((), 0)


def _determinised(
    automaton: Foreign,
    start: Key,
    members: Callable[[Key], tuple[int, ...]],
    step: Callable[[Key, dict[int, list[Arrow]]], tuple[Key, int]],
    condition: int,
    budget: WorkBudget,
) -> Ldba:
    """Our automaton for a deterministic one, whose states are keys.

    Args:
        members: the states of `automaton` that a key holds.
        step: the next key and the marks, given the edges that a label takes from each member.
    """
    diagrams = automaton.diagrams
    guards = [arrow.guard for own in automaton.arrows for arrow in own]
    splits = map(diagrams.split, range(2, max(guards, default=0) + 1))
    table = np.array([(atom, _reference(low), _reference(high)) for atom, low, high in splits], np.int32)
    keys = {start: 0}
    queue = [start]
    edges = {(0, 0): 0}  # by the number of the key that each leads to, and its marks

    def leaf(values: tuple[int, ...]) -> int:
        """Given a key's number, and then whether each guard of its members holds."""
        budget.spend(len(values) // 4 + 1)
        key = queue[values[0]]
        holds = iter(values[1:])
        taken = {state: [arrow for arrow in automaton.arrows[state] if next(holds)] for state in members(key)}
        after, marks = step(key, taken)
        if after not in keys:
            keys[after] = len(queue)
            queue.append(after)
        if len(queue) > budget.states:
            raise budget.exceeded()
        return edges.setdefault((keys[after], marks if members(after) else 1 << DEAD_MARK), len(edges))

    condition = diagrams.ite(diagrams.variable(DEAD_MARK), 0, condition)
    joint = JointDiagrams([table], leaf, budget)
    roots = [
        joint.join((~number, *(_reference(arrow.guard) for state in members(key) for arrow in automaton.arrows[state])))
        for number, key in enumerate(queue)
    ]
    graph = Graph(joint.nodes, np.array([roots[key] for key, _ in edges], np.int32), np.zeros(len(edges), bool))
    return to_ldba(automaton.atoms, Deterministic(graph, [marks for _, marks in edges], condition), diagrams)


def _reference(diagram: int) -> int:
    """A diagram as a `Graph` would refer to it, with false and true as the leaves 0 and 1."""
    return ~diagram if diagram <= 1 else diagram - 2


def _has_a_choice(arrows: Sequence[Arrow], diagrams: Diagrams) -> bool:
    """Whether some label takes two edges that differ."""
    guards: dict[tuple[int, int], int] = {}
    for guard, target, marks in arrows:
        guards[target, marks] = diagrams.either(guards.get((target, marks), 0), guard)
    covered = 0
    for guard in guards.values():
        if diagrams.both(covered, guard):
            return True
        covered = diagrams.either(covered, guard)
    return False


def _required_marks(automaton: Foreign) -> int:
    """The marks of a generalised Büchi condition. Any other condition is refused."""
    marks = 0
    condition = automaton.condition
    while condition != 1:
        mark, without, condition = automaton.diagrams.split(condition)
        if without or not condition:
            raise SattlError(f"it is nondeterministic, and its acceptance is not generalised Büchi. {_INSTEAD}")
        marks |= 1 << mark
    return marks
