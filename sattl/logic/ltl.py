"""LTL over infinite traces (Pnueli 1977). Its operators are LTLf's, so a formula is such a tree under one more node."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from sattl.errors import TraceError
from sattl.logic.dialects import Written
from sattl.logic.labels import Label, Trace, as_labels, format_trace
from sattl.logic.ltlf import Ltlf, Next, WeakNext
from sattl.logic.tree import fold


class Ltl(Written):
    """A formula of linear temporal logic over infinite traces. `str` gives it in Spot's syntax."""

    __slots__ = ()
    children: tuple[Ltlf]

    @classmethod
    def of(cls, tree: Ltlf) -> Self:
        """A `tree` with no past operator, read over infinite traces. No step is then the last, so there is one next."""

        def endless(node: Ltlf, operands: list[Ltlf]) -> Ltlf:
            return WeakNext(*operands) if type(node) is Next else node.with_children(operands)

        return cls(fold(tree, endless))

    @property
    def body(self) -> Ltlf:
        """Its operators."""
        return self.children[0]


class Lasso(NamedTuple):
    """An infinite trace: the labels of `prefix`, and then those of `cycle` for ever."""

    prefix: Sequence[Label]
    cycle: Sequence[Label]

    @classmethod
    def of(cls, prefix: Trace, cycle: Trace | None) -> Self:
        """The lasso of a user's steps."""
        lasso = cls(list(as_labels(prefix)), [] if cycle is None else list(as_labels(cycle)))
        if not lasso.cycle:
            raise TraceError("LTL is read over infinite traces. Give the steps that repeat for ever, as cycle=[{'a'}].")
        return lasso

    def __str__(self) -> str:
        start = f"{format_trace(self.prefix)}, then " if self.prefix else ""
        return f"{start}{format_trace(self.cycle)} for ever"
