"""When an LTLf task counts as finished before time is up.

LTLf judges a whole trace, and lets the trace's end discharge a weak next. That is right at a time-out. But an episode
can also end because the agent dies, or because we stop it, and neither may discharge anything. So a formula gives two
stricter ones, for those two endings.
"""

from typing import NamedTuple

from sattl.logic.ltlf import (
    END,
    FALSE,
    TRUE,
    Always,
    And,
    Atom,
    Eventually,
    Ltlf,
    Next,
    Not,
    Or,
    Release,
    Until,
    WeakNext,
    all_of,
    any_of,
    operands,
)
from sattl.logic.negation import normal_forms
from sattl.logic.tree import fold, postorder


def on_termination(formula: Ltlf) -> Ltlf:
    """What a trace must satisfy if the environment ends it: the formula, with every weak next made strong.

    Bounded operators are chains of nexts, so they become strong too. An explicit `last` still holds.
    """
    normal = normal_forms(formula)[0]
    strong = fold(normal, lambda node, parts: Next(*parts) if isinstance(node, WeakNext) else node.with_children(parts))
    return formula if strong is normal else strong


def on_stopping(formula: Ltlf) -> Ltlf:
    """What a trace must satisfy for us to end its episode as finished: a goal is met, and nothing is still owed.

    It is `FALSE` for invariants (`G a`), staying (`F G a`) and recurrence (`G F a`), which only the end can judge.
    """
    normal = normal_forms(formula)[0]
    strong = normal_forms(on_termination(formula))[0]
    reached = fold(strong, _read).reached
    return formula if reached is normal else reached


class _Readings(NamedTuple):
    """Three conditions on a prefix, for one part of a formula. Each implies that the prefix satisfies the part."""

    settled: Ltlf  # nothing is owed, though invariants may still apply
    achieved: Ltlf  # it is settled, and a goal within it has been met
    discharged: Ltlf  # no later step matters to it
    asks_for_an_atom: bool  # it has an atom that is not negated

    @property
    def reached(self) -> Ltlf:
        """What an eventuality needs of its operand. An invariant alone would be staying, which has no end."""
        if self.settled in (self.achieved, self.discharged):
            return self.settled
        return _any([self.achieved, self.discharged])

    @property
    def reached_as_a_goal(self) -> Ltlf:
        """The same within a bounded time, where merely keeping atoms false is no goal."""
        return self.reached if self.asks_for_an_atom else self.achieved


def _read(node: Ltlf, parts: list[_Readings]) -> _Readings:
    """The readings of a node in negation normal form that has no weak next, from those of its operands."""
    settled = [part.settled for part in parts]
    discharged = [part.discharged for part in parts]
    asks = isinstance(node, Atom) or (not isinstance(node, Not) and any(part.asks_for_an_atom for part in parts))
    match node:
        case And():
            has_goal = any(part.achieved is part.settled for part in parts)
            goal_met = [] if has_goal else [_any([part.achieved for part in parts])]
            return _Readings(_all(settled), _all([*settled, *goal_met]), _all(discharged), asks)
        case Or():
            is_bounded_eventually = any(isinstance(child, Next) for child in node.children)
            achieved = [part.reached_as_a_goal if is_bounded_eventually else part.achieved for part in parts]
            return _Readings(_any(settled), _any(achieved), _any(discharged), asks)
        case Next():
            achieved_next = _applied(Next, parts[0].reached_as_a_goal)
            return _Readings(_applied(Next, *settled), achieved_next, _applied(Next, *discharged), asks)
        case Eventually() | Until():
            reached = _applied(type(node), *settled[:-1], parts[-1].reached)
            return _Readings(reached, reached, _applied(type(node), *discharged), asks)
        case Always():
            kept = FALSE if _recurs(node.children[0]) else _applied(Always, *settled)
            return _Readings(kept, FALSE, FALSE, asks)
        case Release():
            released = _applied(Until, discharged[1], _all(discharged))
            kept = released if _recurs(node.children[1], unless=node.children[0]) else _applied(Release, *settled)
            return _Readings(kept, FALSE, released, asks)
    if node is END:  # our stopping is not the end that the formula means
        return _Readings(FALSE, FALSE, FALSE, asks)
    return _Readings(node.with_children(settled), FALSE, node.with_children(discharged), asks)


def _recurs(rule: Ltlf, unless: Ltlf = FALSE) -> bool:
    """Whether `G rule` asks for something again and again, as `G F a` and `G(a | X a)` do.

    A rule that waits for a trigger does not, even if the trigger is what it then forbids, as in `G(a -> X !a)`.
    `unless` is what would release the rule.
    """
    for conjunct in operands(rule, And):
        options = set(operands(conjunct, Or)) - {unless}
        deferred = {option for option in options if isinstance(option, Next | Eventually | Until)}
        awaited = {node for option in deferred for node in _positive_parts(option.children[-1])}
        if deferred and all(option in awaited and not isinstance(option, Not) for option in options - deferred):
            return True
    return False


def _positive_parts(formula: Ltlf) -> set[Ltlf]:
    """The subformulas of a formula in negation normal form, but for its negated atoms."""
    nodes = set(postorder(formula))
    return nodes - {node.children[0] for node in nodes if isinstance(node, Not)}


def _applied(operator: type[Ltlf], *arguments: Ltlf) -> Ltlf:
    """A node of X, F, G, U or R. It is simplified to `FALSE` if its last operand is."""
    return FALSE if arguments[-1] is FALSE else operator(*arguments)


def _all(parts: list[Ltlf]) -> Ltlf:
    return FALSE if FALSE in parts else all_of(part for part in parts if part is not TRUE)


def _any(options: list[Ltlf]) -> Ltlf:
    return any_of(option for option in options if option is not FALSE)
