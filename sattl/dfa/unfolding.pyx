"""LTLf to a DFA in one piece, by splitting each part into what holds now and what the next step owes.

That is formula progression (Bacchus and Kabanza 2000), by expansion laws such as `a U b = b | (a & X[!](a U b))`.
The variables are those of a `System`. Each temporal operator is an obligation, outer ones first, and then each atom.
So states that are the same as Boolean formulas over these are one from the start.
"""

cimport cython
from libc.stdint cimport int32_t

from sattl.dfa.diagrams cimport Diagrams
from sattl.dfa.subformulas cimport Horizon, Kind, Subformulas, is_past, is_temporal
from sattl.dfa.triples cimport IntVector, Node, node_in, zeros

from sattl.dfa.subset_construction import GUESS, explore, explore_breakpoints


cdef enum:  # what is needed of a part
    FOR_NOW = 1
    FOR_LATER = 2
    MERGED = 4  # it is only brackets within a longer conjunction or disjunction

cdef enum:  # a past operator's variables, after its own
    KEEPER = 1  # the obligation to remember, at every step
    MEMORY = 2  # what a state remembers
    BEFORE = 3  # the same, as the next step sees it


def unfold(formula, dict levels not None, budget):
    """A DFA of the formula, not yet minimal. `levels` numbers the atoms in the order in which to test them."""
    return Unfolding(Subformulas(formula), levels, budget, may_end=True).build()


def unfold_for_ever(formula, dict levels not None, budget):
    """A deterministic Büchi automaton, not yet minimal, of a formula that is read over infinite traces.

    The formula must be in negation normal form, with no `G` or `R` under an `F` or a `U`.
    """
    return Unfolding(Subformulas(formula), levels, budget, may_end=False).build_for_ever()


@cython.final
cdef class Unfolding:
    """One run of `unfold`. It works out two diagrams for each part, from the leaves up, and a rule from those."""

    cdef Subformulas parts
    cdef Diagrams diagrams
    cdef int32_t atoms  # how many there are
    cdef int32_t more  # the diagram "there is a next step"
    cdef IntVector needs  # by part: FOR_NOW, FOR_LATER and MERGED
    cdef IntVector variables  # by part: its obligation's variable, or 0
    cdef IntVector now  # by part: what it asks of this step's atoms, and which obligations it leaves
    cdef IntVector owed  # by part: "it holds at the next step", over the obligations
    cdef IntVector rules
    cdef IntVector pending, literals, conditions, temporal  # for `join`
    cdef dict levels

    def __init__(self, Subformulas parts, dict levels, budget, bint may_end):
        self.parts = parts
        self.diagrams = Diagrams(budget)
        self.levels = levels
        self.atoms = len(levels)
        self.more = self.diagrams.variable(self.atoms) if may_end else 1
        self.needs, self.variables, self.now, self.owed = [zeros(parts.count) for _ in range(4)]
        self.rules, self.pending, self.literals, self.conditions, self.temporal = [IntVector() for _ in range(5)]

    cdef object build(self):
        cdef int32_t part, start = self.find_rules()
        for part in range(self.parts.count):
            if is_past(self.parts.kind(part)):
                start = self.both(start, self.remember(part))
        return explore(self.diagrams, self.atoms, self.rules.array().tolist(), self.both(self.more, start))

    cdef object build_for_ever(self):
        cdef int32_t part, index, start = self.find_rules()
        cdef IntVector lasts = zeros(self.parts.count)  # by part: whether it has a G or an R
        for part in range(self.parts.count):
            lasts.items[part] = is_weak(self.parts.kind(part))
            for index in range(self.parts.arity(part)):
                lasts.items[part] |= lasts.items[self.parts.operand(part, index)]
        weakened = [self.diagrams.variable(self.atoms + 1 + index) for index in range(self.rules.count)]
        for part in range(self.parts.count):
            if lasts.items[part] and self.variables.items[part]:
                weakened[self.variables.items[part] - self.atoms - 1] = 1
        return explore_breakpoints(self.diagrams, self.atoms, self.rules.array().tolist(), weakened, start)

    cdef int32_t find_rules(self) except -1:
        """Sets the rule of each obligation, and returns the diagram "the formula holds at the next step"."""
        cdef int32_t part
        self.plan()
        for part in range(self.parts.count):
            if self.needs.items[part] & MERGED:
                continue
            if self.needs.items[part] & FOR_LATER:
                self.owed.items[part] = self.find_owed(part)
            if self.needs.items[part] & FOR_NOW:
                self.now.items[part] = self.find_now(part)
            if self.variables.items[part]:
                self.set_rule(self.variables.items[part], self.now.items[part])
        return self.owed.items[self.parts.count - 1]

    cdef int plan(self) except -1:
        """From the root down, finds what is needed of each part, and numbers the obligations."""
        cdef int32_t part, index, passed_on, operand
        cdef Kind kind
        cdef list leaves = []
        self.needs.items[self.parts.count - 1] = FOR_LATER
        for part in range(self.parts.count - 1, -1, -1):
            kind = self.parts.kind(part)
            passed_on = self.needs.items[part] & ~MERGED
            if is_temporal(kind):
                self.needs.items[part] = FOR_NOW | FOR_LATER
                self.variables.items[part] = self.new_obligations(1 + BEFORE if is_past(kind) else 1)
                passed_on = FOR_LATER if kind == Kind.NEXT or kind == Kind.WEAK_NEXT else FOR_NOW
            elif kind == Kind.ATOM and passed_on & FOR_LATER:
                self.needs.items[part] = FOR_NOW | FOR_LATER
                leaves.append((self.levels[self.parts.nodes[part].name], part))
            for index in range(self.parts.arity(part)):
                operand = self.parts.operand(part, index)
                self.needs.items[operand] |= passed_on
                if kind in (Kind.AND, Kind.OR) and self.parts.kind(operand) == kind:
                    if self.parts.users.items[operand] == 1:
                        self.needs.items[operand] |= MERGED
        for _, part in sorted(leaves):
            self.variables.items[part] = self.new_obligations(1)
        return 0

    cdef int32_t find_owed(self, int32_t part) except -1:
        """The diagram "this part holds at the next step".

        An obligation stands for what its operands leave open. So where one implies another, the diagrams do too.
        In `a U (b U c)` the inner until implies the outer. Without this, n levels would have 2^n states.
        """
        if not self.variables.items[part]:
            return self.connect(part, self.owed)
        cdef Kind kind = self.parts.kind(part)
        cdef int32_t own = self.diagrams.variable(self.variables.items[part]), first, last
        if not Kind.EVENTUALLY <= kind <= Kind.RELEASE:
            return own
        first = self.parts.operand(part, 0)
        last = self.parts.operand(part, self.parts.arity(part) - 1)
        cdef bint weak = kind == Kind.ALWAYS or kind == Kind.RELEASE
        if self.parts.arity(part) == 1 and self.is_settled_by_the_end(self.now.items[last], weak):
            return not weak
        if self.parts.has_operand(last, Kind.OR if weak else Kind.AND, first):  # how W and M are written
            own = self.tie(own, first, not weak)
        return self.tie_to_later_goals(self.tie(own, last, weak), last, weak)

    cdef int32_t tie_to_later_goals(self, int32_t own, int32_t goal, bint weak) except -1:
        """Joins `own` to the obligations that its goal leaves.

        `F(a & X[!] F b)` implies `F b`, as does an until with that goal. Likewise `G b` implies `G(a | X G b)`.
        """
        cdef Kind lasting = Kind.ALWAYS if weak else Kind.EVENTUALLY
        cdef int32_t index, one
        while self.parts.kind(goal) in (lasting, Kind.RELEASE if weak else Kind.UNTIL):
            goal = self.parts.operand(goal, self.parts.arity(goal) - 1)
        for index in range(self.parts.arity(goal) if self.parts.kind(goal) == (Kind.OR if weak else Kind.AND) else 0):
            one = self.parts.operand(goal, index)
            if self.parts.kind(one) == (Kind.WEAK_NEXT if weak else Kind.NEXT):
                one = self.parts.operand(one, 0)
            if self.parts.kind(one) == lasting:
                own = self.diagrams.connect(not weak, own, self.owed.items[one])
        return own

    cdef bint is_settled_by_the_end(self, int32_t now, bint always) except -1:
        """F holds if its operand does at any last step, and G fails if its operand does, as with `G X[!] a`."""
        return self.more != 1 and self.diagrams.choose(self.more, not always, now, 0) == (not always)

    cdef int32_t tie(self, int32_t own, int32_t part, bint conjunction) except -1:
        """Joins `own` to the temporal operands of a conjunction or disjunction, or to a temporal part itself."""
        cdef bint joins = self.parts.kind(part) == (Kind.AND if conjunction else Kind.OR)
        cdef int32_t index, one
        for index in range(self.parts.arity(part) if joins else 1):
            one = self.parts.operand(part, index) if joins else part
            if Kind.EVENTUALLY <= self.parts.kind(one) <= Kind.RELEASE:
                own = self.diagrams.connect(conjunction, own, self.owed.items[one])
        return own

    cdef int32_t find_now(self, int32_t part) except -1:
        """The diagram "this part holds at this step", by its operator's expansion law."""
        cdef Kind kind = self.parts.kind(part)
        if kind == Kind.ATOM:
            return self.diagrams.variable(self.levels[self.parts.nodes[part].name])
        if kind == Kind.END:
            return self.diagrams.choose(self.more, 0, 1, 0)
        if not is_temporal(kind):
            return self.connect(part, self.now)
        cdef int32_t first = self.parts.operand(part, 0), last = self.parts.operand(part, self.parts.arity(part) - 1)
        if kind == Kind.NEXT or kind == Kind.WEAK_NEXT:
            return self.diagrams.choose(self.more, self.owed.items[first], kind == Kind.WEAK_NEXT, 0)
        if kind == Kind.AT_END:
            return self.diagrams.choose(self.more, self.owed.items[part], self.now.items[first], 0)
        cdef int32_t again  # it holds at the next step or, for a past operator, held at the previous one
        cdef bint weak = is_weak(kind)
        if is_past(kind):
            again = self.diagrams.variable(self.variables.items[part] + BEFORE)
        else:
            again = self.diagrams.choose(self.more, self.owed.items[part], weak, 0)
        if kind == Kind.PREVIOUS or kind == Kind.WEAK_PREVIOUS:
            return again
        if self.parts.arity(part) == 2:
            again = self.diagrams.connect(not weak, self.now.items[first], again)
        return self.diagrams.connect(weak, self.now.items[last], again)

    cdef int32_t remember(self, int32_t part) except -1:
        """Gives a past operator its rules, and returns what they start from.

        Where its operand looks ahead, what to remember is not known yet. So a state relates its memory to the
        obligations, and a step guesses what that was.
        """
        cdef Kind kind = self.parts.kind(part)
        cdef int32_t own = self.variables.items[part]
        cdef int32_t keeper = self.diagrams.variable(own + KEEPER), memory = self.diagrams.variable(own + MEMORY)
        cdef int32_t forgetful = self.diagrams.choose(memory, 0, 1, 0)
        cdef bint of_operand = kind == Kind.PREVIOUS or kind == Kind.WEAK_PREVIOUS
        cdef int32_t value = self.now.items[self.parts.operand(part, 0) if of_operand else part]
        cdef int32_t kept = self.both(keeper, self.diagrams.choose(value, memory, forgetful, 0))
        self.set_rule(own + KEEPER, self.diagrams.choose(self.more, kept, 1, 0))
        self.set_rule(own + MEMORY, self.diagrams.variable(own + BEFORE))
        self.set_rule(own + BEFORE, GUESS)
        return self.both(keeper, memory if is_weak(kind) else forgetful)

    cdef int32_t connect(self, int32_t part, IntVector values) except -1:
        """The diagram of a Boolean part, from its operands' among `values`."""
        cdef Kind kind = self.parts.kind(part)
        if kind == Kind.AND or kind == Kind.OR:
            return self.join(part, values)
        if kind == Kind.TRUE or kind == Kind.FALSE:
            return kind == Kind.TRUE
        cdef int32_t left = values.items[self.parts.operand(part, 0)]
        if kind == Kind.NOT:
            return self.diagrams.choose(left, 0, 1, 0)
        cdef int32_t right = values.items[self.parts.operand(part, 1)]
        return self.diagrams.choose(left, right, 1 if kind == Kind.IMPLIES else self.diagrams.choose(right, 0, 1, 0), 0)

    cdef int32_t join(self, int32_t part, IntVector values) except -1:
        """`connect` for `&` and `|`. Literals go first, then other conditions, and then temporal operands.

        Otherwise those would be combined for every label, such as the 2^n that break a rule "at most one of these".
        """
        cdef bint conjunction = self.parts.kind(part) == Kind.AND
        cdef int32_t index, one
        self.literals.count = self.conditions.count = self.temporal.count = 0
        self.pending.append(part)
        while self.pending.count:
            self.pending.count -= 1
            one = self.pending.items[self.pending.count]
            if one == part or self.needs.items[one] & MERGED:
                for index in range(self.parts.arity(one) - 1, -1, -1):
                    self.pending.append(self.parts.operand(one, index))
            elif self.is_literal(values.items[one]):
                self.literals.append(values.items[one])
            elif self.parts.horizon.items[one] == Horizon.NOW:
                self.conditions.append(values.items[one])
            else:
                self.temporal.append(values.items[one])
        one = self.diagrams.join(conjunction, self.literals.items, self.literals.count)
        one = self.diagrams.pile(conjunction, one, self.conditions.items, self.conditions.count)
        return self.diagrams.pile(conjunction, one, self.temporal.items, self.temporal.count)

    cdef inline bint is_literal(self, int32_t diagram) noexcept:
        cdef Node node = node_in(self.diagrams.nodes, diagram)
        return node.low <= 1 and node.high <= 1

    cdef inline int32_t new_obligations(self, int32_t count) except -1:
        """Adds that many variables, with room for their rules, and returns the first."""
        self.rules.pad(self.rules.count + count)
        return self.atoms + 1 + self.rules.count - count

    cdef inline void set_rule(self, int32_t variable, int32_t rule) noexcept:
        self.rules.items[variable - self.atoms - 1] = rule

    cdef inline int32_t both(self, int32_t left, int32_t right) except -1:
        return self.diagrams.choose(left, right, 0, 0)


cdef inline bint is_weak(Kind kind) noexcept:
    """Whether it holds for want of a next step or, looking back, of a previous one."""
    return kind in (Kind.ALWAYS, Kind.RELEASE, Kind.WEAK_PREVIOUS, Kind.HISTORICALLY, Kind.PAST_RELEASE)
