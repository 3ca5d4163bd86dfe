"""A formula's distinct subformulas as arrays, and what the compiler wants to know of them before it begins."""

cimport cython
from libc.stdint cimport int32_t

from sattl.dfa.triples cimport IntVector

from sattl.logic import ltlf

cdef dict KINDS = {
    ltlf.Atom: ATOM, ltlf.TRUE: TRUE, ltlf.FALSE: FALSE, ltlf.END: END,
    ltlf.Not: NOT, ltlf.And: AND, ltlf.Or: OR, ltlf.Implies: IMPLIES, ltlf.Iff: IFF,
    ltlf.Next: NEXT, ltlf.WeakNext: WEAK_NEXT, ltlf.AtEnd: AT_END,
    ltlf.Eventually: EVENTUALLY, ltlf.Always: ALWAYS, ltlf.Until: UNTIL, ltlf.Release: RELEASE,
    ltlf.Previous: PREVIOUS, ltlf.WeakPrevious: WEAK_PREVIOUS, ltlf.Once: ONCE, ltlf.Historically: HISTORICALLY,
    ltlf.Since: SINCE, ltlf.PastRelease: PAST_RELEASE,
}


@cython.final
cdef class Subformulas:
    """Numbers a formula's distinct subformulas, or parts.

    Each comes after its operands, and those from right to left. So read backwards, they are as they are written.
    """

    def __init__(self, formula):
        cdef dict numbers = {}
        cdef list path = [formula]
        cdef tuple children
        cdef Py_ssize_t depth
        self.nodes = []
        self.kinds, self.operands, self.ends = [IntVector() for _ in range(3)]
        self.ends.append(0)
        while path:
            depth = len(path)
            node = path[depth - 1]
            if node not in numbers:
                children = node.children
                for child in children:
                    if child not in numbers:
                        path.append(child)
                if len(path) > depth:
                    continue
                for child in children:
                    self.operands.append(numbers[child])
                self.ends.append(self.operands.count)
                self.kinds.append(KINDS[type(node)] if type(node) in KINDS else KINDS[node])
                numbers[node] = len(self.nodes)
                self.nodes.append(node)
            path.pop()
        self.count = len(self.nodes)
        self.find_horizons_and_users()

    def horizons(self):
        """For each part, how far from the step at hand it looks: `NOW`, `BOUNDED` or `UNBOUNDED`."""
        return {self.nodes[part]: self.horizon.items[part] for part in range(self.count)}

    def atom_orders(self):
        """Two orders in which diagrams might test the atoms. The first is that of first appearance.

        In the second, each new atom comes straight after the atom that was written before it, wherever that is.
        So `(a | b) & (a & x | b & y)` gives a, x, b, y, which keeps together the atoms that occur together.
        """
        cdef IntVector seen = IntVector(), following = IntVector(), pending = IntVector()
        cdef int32_t part, index, latest = self.count  # which stands before the first
        cdef list appearing = [], tested = []
        seen.pad(self.count)
        following.pad(self.count + 1)
        following.items[latest] = self.count
        pending.append(self.count - 1)
        while pending.count:
            pending.count -= 1
            part = pending.items[pending.count]
            if not seen.items[part]:
                for index in range(self.arity(part) - 1, -1, -1):
                    pending.append(self.operand(part, index))
            if self.kind(part) == ATOM:
                if not seen.items[part]:
                    appearing.append(self.nodes[part].name)
                    following.items[part] = following.items[latest]
                    following.items[latest] = part
                latest = part
            seen.items[part] = True
        part = following.items[self.count]
        while part != self.count:
            tested.append(self.nodes[part].name)
            part = following.items[part]
        return tuple(appearing), tuple(tested)

    cdef int find_horizons_and_users(self) except -1:
        cdef int32_t part, index, horizon
        cdef Kind kind
        self.horizon = IntVector()
        self.users = IntVector()
        self.users.pad(self.count)
        for part in range(self.count):
            kind = self.kind(part)
            horizon = NOW if not is_temporal(kind) else BOUNDED if kind <= WEAK_NEXT else UNBOUNDED
            for index in range(self.arity(part)):
                horizon = max(horizon, self.horizon.items[self.operand(part, index)])
                self.users.items[self.operand(part, index)] += 1
            self.horizon.append(horizon)
        return 0

    cdef bint has_operand(self, int32_t part, Kind kind, int32_t operand) noexcept:
        """Whether the part is of this kind, and has that operand."""
        cdef int32_t index
        if self.kind(part) != kind:
            return False
        for index in range(self.arity(part)):
            if self.operand(part, index) == operand:
                return True
        return False
