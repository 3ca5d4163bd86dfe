"""Where a formula stands in the safety-progress hierarchy (Manna and Pnueli 1990), and how to bring it lower.

`F` and `U` are least fixed points, which must come to an end. `G` and `R` are greatest ones, which need not. In
negation normal form, a formula with no greatest fixed point under a least one has a deterministic Büchi automaton.
Every formula is a Boolean combination of such formulas and their negations, and the rules here that make it so are
those of Esparza, Rubio and Sickert (2022).
"""

cimport cython

from sattl.logic.ltlf import (
    FALSE, TRUE, Always, And, Eventually, Iff, Implies, Next, Not, Or, Release, Until, WeakNext,
)
from sattl.logic.negation import DUALS
from sattl.logic.tree import postorder


cpdef enum:  # what a formula has, as bits
    LEAST = 1
    GREATEST = 2
    LEAST_UNDER_GREATEST = 4
    GREATEST_UNDER_LEAST = 8
    LIMIT = 16  # a part `G F x` or `F G x`, which no finite prefix bears on
    PRESENT = 32  # an atom outside every such part

cdef tuple LEAST_KINDS = (Eventually, Until)
cdef tuple GREATEST_KINDS = (Always, Release)


@cython.final
cdef class Hierarchy:
    """Builds simplified formulas in negation normal form, within a `WorkBudget`, and keeps what each has.

    Attributes:
        traits: by formula that it has built, the bits above.
    """

    cdef readonly dict traits
    cdef object budget

    def __init__(self, budget):
        self.traits = {TRUE: 0, FALSE: 0}
        self.budget = budget

    def normal_form(self, formula, bint positive=True):
        """Any formula or, unless `positive`, its negation, as the other methods take it."""
        return self.rebuilt(formula, positive, {})

    def join(self, kind, operands):
        """A flat conjunction or disjunction, without constants or repeats."""
        neutral, absorbing = (TRUE, FALSE) if kind is And else (FALSE, TRUE)
        cdef dict parts = {}
        for operand in operands:
            for part in operand.children if type(operand) is kind else (operand,):
                parts[part] = None
        parts.pop(neutral, None)
        if absorbing in parts:
            return absorbing
        return self.node(kind, tuple(parts)) if len(parts) > 1 else next(iter(parts), neutral)

    def distributed(self, formula):
        """The formula with its first operators moved inside a connective, as in `G(a & b) = G a & G b`, or None.

        It leaves a connective of mere conditions as it is.
        """
        cdef list outer = []
        inner = formula
        while type(inner) is Next:
            outer.append(Next)
            inner = inner.children[0]
        connective = And if type(inner) is Always else Or if type(inner) is Eventually else type(inner)
        if connective is not type(inner):
            outer.append(type(inner))
            inner = inner.children[0]
        if type(inner) is not connective or connective not in (And, Or) or not self.traits[inner] & (LEAST | GREATEST):
            return None
        parts = inner.children
        for kind in reversed(outer):
            parts = [self.make(kind, (part,)) for part in parts]
        return self.join(connective, parts)

    def with_limit_decided(self, formula):
        """The two cases of a limit within the formula, which holds at every step or at none. None if there is none."""
        for child in formula.children:
            if self.traits[child] & LIMIT:
                limit = next(filter(is_limit, postorder(child)))
                return self.cases(limit, self.replace(formula, limit, TRUE), self.replace(formula, limit, FALSE))
        return None

    def cases_ahead(self, formula):
        """How many least fixed points lie under a greatest one. `with_less_nesting` makes two cases of each."""
        cdef set under = set()
        for part in reversed(list(postorder(formula))):
            if type(part) in GREATEST_KINDS or part in under:
                under.update(part.children)
        return len([part for part in under if type(part) in LEAST_KINDS])

    def with_less_nesting(self, formula):
        """The same meaning with less nesting, for a formula that nests both ways and has no limit within it."""
        if is_limit(formula) and type(formula) is Always:
            # If what a release holds ends up lasting, the release ends up true. If not, it is as good as strong.
            release = outermost(formula.children[0], GREATEST_KINDS)
            lasts = self.make(Eventually, (self.make(Always, (goal_of(release),)),))
            strong = self.replace(formula, release, self.strong(release))
            return self.cases(lasts, self.replace(formula, release, TRUE), strong)
        if is_limit(formula):
            until = outermost(formula.children[0], LEAST_KINDS)
            return self.cases_of_until(formula, until, self.replace(formula, until, FALSE))
        for outer in reversed(list(postorder(formula))):
            if type(outer) in GREATEST_KINDS and self.traits[outer] & LEAST_UNDER_GREATEST:
                break
        held = goal_of(outer)
        if not self.traits[held] & LEAST:
            return self.replace(formula, outer, self.join(Or, [self.strong(outer), self.make(Always, (held,))]))
        until = outermost(held, LEAST_KINDS)
        released = self.join(And, outer.children) if type(outer) is Release else FALSE
        ending = self.join(Or, [released, self.make(Always, (self.replace(held, until, FALSE),))])
        return self.cases_of_until(formula, until, self.replace(formula, outer, self.make(Until, (held, ending))))

    cdef object cases_of_until(self, formula, until, otherwise):
        """If an until's goal recurs, it is as good as weak. If not, it ends up false, which gives `otherwise`."""
        goal = goal_of(until)
        weak = self.make(Release, (goal, self.join(Or, until.children))) if type(until) is Until else TRUE
        recurs = self.make(Always, (self.make(Eventually, (goal,)),))
        return self.cases(recurs, self.replace(formula, until, weak), otherwise)

    cdef object cases(self, condition, if_so, otherwise):
        """If-then-else, where `otherwise` implies `if_so` under the condition, and so needs no negation of it."""
        return self.join(Or, [self.join(And, [condition, if_so]), otherwise])

    cdef object strong(self, release):
        """A greatest fixed point, without the case in which it lasts for ever."""
        if type(release) is Always:
            return FALSE
        return self.make(Until, (goal_of(release), self.join(And, release.children)))

    cdef object replace(self, formula, part, replacement):
        """The formula with a part replaced, and simplified again."""
        return self.rebuilt(formula, True, {(part, True): replacement})

    cdef object rebuilt(self, formula, bint positive, dict known):
        """The normal form of a formula or its negation, given that of some parts, by part and sign."""
        cdef list path = [(formula, positive)], needed, missing
        while path:
            node, sign = key = path[len(path) - 1]
            if key not in known:
                needed = signed_operands(node, sign)
                missing = [operand for operand in needed if operand not in known]
                if missing:
                    path += missing
                    continue
                known[key] = self.combined(node, sign, tuple([known[operand] for operand in needed]))
            path.pop()
        self.budget.spend(4 * len(known))
        return known[formula, positive]

    cdef object combined(self, node, bint positive, tuple operands):
        """The normal form of a node or its negation, given those of its `signed_operands`."""
        kind = type(node)
        if kind is Not:
            return operands[0]
        if kind is Implies:
            return self.join(Or if positive else And, operands)
        if kind is Iff:
            return self.join(Or, [self.join(And, operands[:2]), self.join(And, operands[2:])])
        if operands:
            return self.make(Next if kind in (Next, WeakNext) else kind if positive else DUALS[kind], operands)
        if not node.is_atom:  # the last step never comes, so `END` is false
            return TRUE if (node is TRUE) == positive else FALSE
        literal = node if positive else Not(node)
        self.traits[literal] = self.traits[node] = PRESENT
        return literal

    cdef object make(self, kind, tuple operands):
        """An operator over formulas that were built here, or something simpler that means the same."""
        if kind is And or kind is Or:
            return self.join(kind, operands)
        last = operands[len(operands) - 1]
        if not self.traits[last] & PRESENT:
            return last
        if len(operands) == 2:
            never, always = (FALSE, TRUE) if kind is Until else (TRUE, FALSE)
            if operands[0] is last or operands[0] is never:
                return last
            if operands[0] is always:
                return self.lasting(Eventually if kind is Until else Always, last)
        elif kind is not Next:
            return self.lasting(kind, last)
        return self.node(kind, operands)

    cdef object lasting(self, kind, operand):
        """`F` or `G` of an operand, without what that makes idle: `F(a U b)` is `F b`, and `G F X a` is `G F a`."""
        own, opposite = (LEAST_KINDS, GREATEST_KINDS) if kind is Eventually else (GREATEST_KINDS, LEAST_KINDS)
        while type(operand) in own:
            operand = goal_of(operand)
        if type(operand) is opposite[0]:
            inner = goal_of(operand)
            while type(inner) is Next or type(inner) in opposite:
                inner = goal_of(inner)
            if type(inner) is kind:  # G F G a is F G a
                return self.make(opposite[0], (inner,))
            operand = self.node(opposite[0], (inner,))
        return self.node(kind, (operand,))

    cdef object node(self, kind, tuple operands):
        node = kind(*operands)
        cdef int traits = 0
        for operand in operands:
            traits |= <int> self.traits[operand]
        if kind in LEAST_KINDS:
            traits |= LEAST | (GREATEST_UNDER_LEAST if traits & GREATEST else 0)
        elif kind in GREATEST_KINDS:
            traits |= GREATEST | (LEAST_UNDER_GREATEST if traits & LEAST else 0)
        self.traits[node] = traits & ~PRESENT | LIMIT if is_limit(node) else traits
        return node


cdef list signed_operands(node, bint positive):
    """What the normal form of a node or its negation is made of: operands, each with whether it is not negated."""
    kind = type(node)
    cdef tuple children = node.children
    if kind is Not:
        return [(children[0], not positive)]
    if kind is Implies:
        return [(children[0], not positive), (children[1], positive)]
    if kind is Iff:
        return [(children[0], True), (children[1], positive), (children[0], False), (children[1], not positive)]
    return [(child, positive) for child in children]


cpdef bint is_limit(formula) except -1:
    """Whether a formula is `G F x` or `F G x`."""
    kind = type(formula)
    return (kind is Always or kind is Eventually) and type(formula.children[0]) is DUALS[kind]


cdef object goal_of(formula):
    """A temporal operator's last operand: what an until waits for, or what a release holds."""
    return formula.children[len(formula.children) - 1]


cdef object outermost(formula, tuple kinds):
    """A part of one of these kinds that lies under no other such."""
    for part in reversed(list(postorder(formula))):
        if type(part) in kinds:
            return part
