"""Why a trace does not satisfy an LTLf formula, and from which step on that was certain."""

from bisect import bisect_left
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from sattl.logic import ltlf
from sattl.logic.ltlf import END, And, Ltlf, Or, all_of, is_temporal_operator, operands
from sattl.logic.negation import normal_forms
from sattl.logic.steps import TraceBits, spread
from sattl.logic.tree import postorder

_MAX_LEVELS = 100  # of a formula to look into. Each can cost a pass over the trace.


class Failure(NamedTuple):
    """Why one conjunct of a formula fails on a trace. Steps count from 1."""

    conjunct: Ltlf
    owed: Ltlf  # the part of it that had to hold, and did not
    arose_at: int  # the step at which it had to
    broken_at: int | None  # the step that ruled it out, or None if the trace's ending did


def decided_at(formula: Ltlf, verdict: bool, trace: TraceBits, step: int = 0) -> int | None:
    """The length of the shortest prefix that settles the formula's `verdict` at `step`, or None if only the end does.

    Parts are judged one by one, so this does not foresee that `F a & G !a` must fail.
    """
    shown = _normal_forms(formula)[not verdict]

    def is_decided(length: int) -> bool:
        return trace.start(length).holds(shown, step)

    if not is_decided(trace.length):
        return None
    return bisect_left(range(trace.length), True, step + 1, key=is_decided)


def failures(formula: Ltlf, trace: TraceBits) -> Iterator[Failure]:
    """A `Failure` for each of the formula's conjuncts that a trace does not satisfy. The trace must have steps."""
    start = 0
    if isinstance(formula, ltlf.AtEnd):
        formula = formula.children[0]
        start = trace.length - 1
    for conjunct in operands(formula):
        if not trace.holds(conjunct, start):
            owed = conjunct
            step = start
            for _ in range(_MAX_LEVELS):
                if not (inner := _culprit(owed, step, trace)):
                    break
                owed, step = inner
            yield Failure(conjunct, owed, step + 1, decided_at(owed, False, trace, step))


def _culprit(node: Ltlf, step: int, trace: TraceBits) -> tuple[Ltlf, int] | None:
    """For a formula that fails at a step: a part of it, and a step, that are to blame alone."""
    match node:
        case And():
            return next(part for part in node.children if not trace.holds(part, step)), step
        case ltlf.Implies():
            return node.children[1], step
        case Or() if len(temporal := list(filter(_is_temporal, node.children))) == 1:
            return temporal[0], step
        case ltlf.Always() | ltlf.Historically():
            since = step if isinstance(node, ltlf.Always) else 0
            failing = trace.all ^ trace.where(node.children[0])
            return node.children[0], _first(failing >> since << since)
        case ltlf.Eventually() | ltlf.Until():
            return _later_goal(node, step, trace)
    return None


def _later_goal(node: Ltlf, step: int, trace: TraceBits) -> tuple[Ltlf, int] | None:
    """For a failing `F` or `U`: the rest of its goal, and the step from which that was owed, if it got so far.

    In `F(a & F b)`, once `a` has held, `F b` is owed. Waiting for another `a` could not help.
    """
    *safety, goal = node.children
    parts = operands(goal)
    later = list(filter(_can_wait, parts))
    now = [part for part in parts if part not in later]
    if not later or not now:
        return None
    within = spread(1 << step, trace.where(safety[0]) if safety else trace.all)
    reached = within & trace.where(all_of(now))
    return (all_of(later), _first(reached)) if reached else None


def _can_wait(node: Ltlf) -> bool:
    return isinstance(node.children[0] if isinstance(node, ltlf.Next) else node, ltlf.Eventually)


def _first(steps: int) -> int:
    return (steps & -steps).bit_length() - 1


@lru_cache(maxsize=256)
def _is_temporal(node: Ltlf) -> bool:
    return any(is_temporal_operator(part) for part in postorder(node) if part is not END)


_normal_forms = lru_cache(maxsize=256)(normal_forms)
