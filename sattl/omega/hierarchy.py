"""Where a formula stands in the safety-progress hierarchy (Manna and Pnueli 1990), and how to bring it lower.

`F` and `U` are least fixed points, which must come to an end. `G` and `R` are greatest ones, which need not. In
negation normal form, a formula with no greatest fixed point under a least one has a deterministic Büchi automaton.
Every formula is a Boolean combination of such formulas and their negations, and the rules here that make it so are
those of Esparza, Rubio and Sickert (2022).
"""

from collections.abc import Iterable, Sequence

from sattl.dfa.budget import Budget
from sattl.logic.ltlf import FALSE, TRUE, Always, And, Eventually, Ltlf, Next, Or, Release, Until, WeakNext
from sattl.logic.negation import normal_forms
from sattl.logic.tree import fold, postorder

# What a formula has, as bits.
LEAST = 1
GREATEST = 2
LEAST_UNDER_GREATEST = 4
GREATEST_UNDER_LEAST = 8
LIMIT = 16  # a part `G F x` or `F G x`, which no finite prefix bears on
PRESENT = 32  # an atom outside every such part

_LEAST = (Eventually, Until)
_GREATEST = (Always, Release)


class Hierarchy:
    """Builds simplified formulas in negation normal form, and keeps what each has.

    Attributes:
        traits: by formula that it has built, the bits above.
    """

    def __init__(self, budget: Budget) -> None:
        self.traits: dict[Ltlf, int] = {TRUE: 0, FALSE: 0}
        self._budget = budget

    def normal_form(self, formula: Ltlf, positive: bool = True) -> Ltlf:
        """Any formula or, unless `positive`, its negation, as the other methods take it."""
        return self.replace(normal_forms(formula)[not positive], {})

    def replace(self, formula: Ltlf, replacements: dict[Ltlf, Ltlf]) -> Ltlf:
        """The formula with some parts replaced, and simplified again."""

        def combine(node: Ltlf, operands: list[Ltlf]) -> Ltlf:
            if node in replacements:
                return replacements[node]
            if not operands:
                self.traits.setdefault(node, PRESENT)
                return node
            return self.make(Next if type(node) is WeakNext else type(node), *operands)

        self._budget.spend(len(replacements) and sum(1 for _ in postorder(formula)))
        return fold(formula, combine)

    def make(self, kind: type[Ltlf], *operands: Ltlf) -> Ltlf:
        """An operator over formulas that were built here, or something simpler that means the same."""
        if kind is And or kind is Or:
            return self.join(kind, operands)
        last = operands[-1]
        if not self.traits[last] & PRESENT:
            return last
        if len(operands) == 2:
            never, always = (FALSE, TRUE) if kind is Until else (TRUE, FALSE)
            if operands[0] is last or operands[0] is never:
                return last
            if operands[0] is always:
                return self.make(Eventually if kind is Until else Always, last)
        elif kind is Eventually or kind is Always:
            return self._lasting(kind, last)
        return self._node(kind, operands)

    def join(self, kind: type[Ltlf], operands: Iterable[Ltlf]) -> Ltlf:
        """A flat conjunction or disjunction, without constants or repeats."""
        neutral, absorbing = (TRUE, FALSE) if kind is And else (FALSE, TRUE)
        parts = dict.fromkeys(part for one in operands for part in (one.children if type(one) is kind else (one,)))
        parts.pop(neutral, None)
        if absorbing in parts:
            return absorbing
        return self._node(kind, list(parts)) if len(parts) > 1 else next(iter(parts), neutral)

    def distributed(self, formula: Ltlf) -> Ltlf | None:
        """The formula with its first operators moved inside a connective, as in `G(a & b) = G a & G b`, if they can."""
        outer: list[type[Ltlf]] = []
        inner = formula
        while type(inner) is Next:
            outer.append(Next)
            inner = inner.children[0]
        connective = {Always: And, Eventually: Or}.get(type(inner), type(inner))
        if type(inner) in (Always, Eventually):
            outer.append(type(inner))
            inner = inner.children[0]
        if type(inner) is not connective or connective not in (And, Or):
            return None
        parts = list(inner.children)
        for kind in reversed(outer):
            parts = [self.make(kind, part) for part in parts]
        return self.join(connective, parts)

    def with_limit_decided(self, formula: Ltlf) -> Ltlf | None:
        """The two cases of a limit within the formula, which holds at every step or at none. None if there is none."""
        if not any(self.traits[child] & LIMIT for child in formula.children):
            return None
        limit = next(part for part in postorder(formula) if _is_limit(part))
        return self._cases(limit, self.replace(formula, {limit: TRUE}), self.replace(formula, {limit: FALSE}))

    def with_less_nesting(self, formula: Ltlf) -> Ltlf:
        """The same meaning with less nesting, for a formula that nests both ways and has no limit within it."""
        parts = list(postorder(formula))
        if type(formula) is Always and _is_limit(formula):
            return self._recurring_cases(
                formula, next(part for part in reversed(parts[:-1]) if type(part) in _GREATEST)
            )
        if _is_limit(formula):
            return self._cases(*self._if_recurring(formula, formula.children[0]))
        outer = next(p for p in reversed(parts) if type(p) in _GREATEST and self.traits[p] & LEAST_UNDER_GREATEST)
        release = outer.children[0] if type(outer) is Release else FALSE
        held = outer.children[-1]
        if self.traits[held] & LEAST:
            recurs, if_so, otherwise = self._if_recurring(formula, held, held)
            ending = self.join(Or, [self.join(And, [release, held]), self.make(Always, otherwise)])
            return self._cases(recurs, if_so, self.replace(formula, {outer: self.make(Until, held, ending)}))
        return self.replace(formula, {outer: self.join(Or, [self._strong(outer), self.make(Always, held)])})

    def _if_recurring(self, formula: Ltlf, within: Ltlf, later: Ltlf | None = None) -> tuple[Ltlf, Ltlf, Ltlf]:
        """The cases of an until `within` a formula. If its goal recurs it is as good as weak; if not, it ends up false.

        Returns the condition that the goal recurs, the formula in that case, and what `later`, or by default the
        formula, comes to from some step on in the other.
        """
        until = next(part for part in reversed(list(postorder(within))) if type(part) in _LEAST)
        goal = until.children[-1]
        weak = self.make(Release, goal, self.join(Or, until.children)) if type(until) is Until else TRUE
        recurs = self.make(Always, self.make(Eventually, goal))
        return recurs, self.replace(formula, {until: weak}), self.replace(later or formula, {until: FALSE})

    def _recurring_cases(self, formula: Ltlf, release: Ltlf) -> Ltlf:
        """The cases of a release under `G F`. If what it holds ends up lasting it is true; if not, it is strong."""
        lasts = self.make(Eventually, self.make(Always, release.children[-1]))
        strong = self.replace(formula, {release: self._strong(release)})
        return self._cases(lasts, self.replace(formula, {release: TRUE}), strong)

    def _strong(self, release: Ltlf) -> Ltlf:
        """A greatest fixed point, without the case in which it lasts for ever."""
        if type(release) is Always:
            return FALSE
        return self.make(Until, release.children[1], self.join(And, release.children))

    def _cases(self, condition: Ltlf, if_so: Ltlf, otherwise: Ltlf) -> Ltlf:
        """If-then-else, where `otherwise` implies `if_so` under the condition, and so needs no negation of it."""
        return self.join(Or, [self.join(And, [condition, if_so]), otherwise])

    def _lasting(self, kind: type[Ltlf], operand: Ltlf) -> Ltlf:
        """`F` or `G` of an operand, without what that makes idle: `F(a U b)` is `F b`, and `G F X a` is `G F a`."""
        own, opposite = (_LEAST, _GREATEST) if kind is Eventually else (_GREATEST, _LEAST)
        while type(operand) in own:
            operand = operand.children[-1]
        if type(operand) is opposite[0]:
            inner = operand.children[0]
            while type(inner) is Next or type(inner) in opposite:
                inner = inner.children[-1]
            if type(inner) is kind:  # G F G a is F G a
                return self.make(opposite[0], inner)
            operand = self._node(opposite[0], [inner])
        return self._node(kind, [operand])

    def _node(self, kind: type[Ltlf], operands: Sequence[Ltlf]) -> Ltlf:
        node = kind(*operands)
        traits = 0
        for operand in operands:
            traits |= self.traits[operand]
        if kind in _LEAST:
            traits |= LEAST | (GREATEST_UNDER_LEAST if traits & GREATEST else 0)
        elif kind in _GREATEST:
            traits |= GREATEST | (LEAST_UNDER_GREATEST if traits & LEAST else 0)
        self.traits[node] = traits & ~PRESENT | LIMIT if _is_limit(node) else traits
        return node


def _is_limit(formula: Ltlf) -> bool:
    """Whether a formula is `G F x` or `F G x`."""
    kind = type(formula)
    return kind in (Always, Eventually) and type(formula.children[0]) is (Always if kind is Eventually else Eventually)
