"""Finds the parts of an LTLf formula that mean less on finite traces than on the infinite ones of LTL.

De Giacomo, De Masellis and Montali (2014), "Reasoning on LTL on finite traces: insensitivity to infiniteness",
describe the gap. Both functions take a formula in negation normal form, and only read its syntax.
"""

from sattl.logic.ltlf import (
    Always,
    And,
    Eventually,
    Ltlf,
    Next,
    Or,
    Release,
    Until,
    WeakNext,
    is_past_operator,
    is_temporal_operator,
)
from sattl.logic.steps import TraceBits
from sattl.logic.tree import Recursion, postorder, unwind


def weakly_owed_goals(formula: Ltlf) -> tuple[list[Ltlf], Ltlf]:
    """The goals that stand behind a weak next, and the formula with those nexts made strong.

    Within an invariant a weak next is the usual one, as in `G(a -> X b)`. There it counts only as part of an
    eventuality, as in `G(a -> X F b)` and `G(a -> F[0:5] b)`.
    """
    conditions = _conditions(formula)
    goals: dict[Ltlf, None] = {}
    known: dict[tuple[Ltlf, bool, bool], Ltlf] = {}

    def strengthen(node: Ltlf, in_invariant: bool, behind_weak_next: bool) -> Recursion[Ltlf]:
        if node in conditions:
            if behind_weak_next and _is_goal(node):
                goals[node] = None
            return node
        if is_past_operator(node):
            return node
        key = (node, in_invariant, behind_weak_next)
        if key not in known:
            if _is_eventuality(node):
                in_invariant = False
            is_made_strong = isinstance(node, WeakNext) and not in_invariant
            children = []
            for index, child in enumerate(node.children):
                if isinstance(node, Always | Release) or (isinstance(node, Until) and index == 0):
                    children.append((yield strengthen(child, True, False)))
                else:
                    children.append((yield strengthen(child, in_invariant, behind_weak_next or is_made_strong)))
            known[key] = Next(*children) if is_made_strong else node.with_children(children)
        return known[key]

    strong = unwind(strengthen(formula, False, False))
    return list(goals), strong


def merged_recurrences(formula: Ltlf) -> list[list[Ltlf]]:
    """Each group of two or more goals that must all recur, as `a` and `b` must in `GF a & GF b` and `GF(a & F b)`.

    On a finite trace `GF a` says only that `a` holds at the last step, so a group's goals must hold there together.
    """
    conditions = _conditions(formula)
    groups = []
    alternatives = [formula]  # the whole formula, and then each option of a disjunction in it
    seen_alternatives = {formula}
    for alternative in alternatives:
        goals: dict[Ltlf, None] = {}
        seen = set()
        pending = [(alternative, False, False)]
        while pending:
            node, under_always, recurs = entry = pending.pop()
            if entry in seen:
                continue
            seen.add(entry)
            if node in conditions:
                if recurs:
                    goals[node] = None
            elif isinstance(node, Or):
                alternatives += [option for option in node.children if option not in seen_alternatives]
                seen_alternatives.update(node.children)
            elif isinstance(node, Eventually | Until):
                pending.append((node.children[-1], under_always, under_always))
            elif isinstance(node, Always):
                pending.append((node.children[0], True, False))
            elif isinstance(node, And) or (isinstance(node, Next | WeakNext) and not under_always):
                pending += [(child, under_always, recurs) for child in reversed(node.children)]
        if len(goals) > 1:
            groups.append(list(goals))
    return groups


def _conditions(formula: Ltlf) -> set[Ltlf]:
    """The subformulas that have no temporal operator."""
    found = set[Ltlf]()
    for node in postorder(formula):
        if not is_temporal_operator(node) and found.issuperset(node.children):
            found.add(node)
    return found


def _is_goal(condition: Ltlf) -> bool:
    """Whether something must happen for a condition to hold, as for `key` but not for `!lava`."""
    one_empty_step = TraceBits(1, {})
    return bool(condition.atoms) and not one_empty_step.holds(condition, 0)


def _is_eventuality(node: Ltlf) -> bool:
    """Whether it is `X F b` or `X(a U b)`, or `b | X(b | ...)`, which is how a bounded `F` is unrolled."""
    match node:
        case WeakNext(children=(Eventually() | Until(),)):
            return True
        case Or(children=(goal, WeakNext(children=(later,)))):
            return later is goal or (isinstance(later, Or) and later.children[0] is goal)
    return False
